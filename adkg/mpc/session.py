"""What a member's program is given: the steps of a computation, as calls that it awaits."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from functools import partial
from typing import Any, TypeVar

from adkg.ceremony.runner import Runner
from adkg.crypto import Secret, Vector
from adkg.errors import UsageError
from adkg.mpc.shared import Field, Shared, check_count
from adkg.protocols.channel import Channel, Signal
from adkg.protocols.committee import Committee
from adkg.protocols.computation import Computation

T = TypeVar("T")

BUDGET = 256 << 20
"""The most that one member may send to another in a computation, unless all choose otherwise."""


class Session:
    """All members must make the same calls, in the same order and one at a time."""

    def __init__(self, runner: Runner, committee: Committee, seed: Secret, budget: int) -> None:
        self.me, self.n, self.t = runner.channel.me, committee.n, committee.t
        self._runner, self._field = runner, Field(committee.curve)
        self.order = self._field.order
        """Values are integers modulo this prime."""
        self._computation = Computation(runner.channel, committee, seed, budget)
        self._masks: tuple[Shared, Shared] | None = None
        self._is_busy = False
        self._is_over, self._ended = False, Signal(runner.channel)

    async def sample(self, degree: int, count: int = 1) -> Shared:
        """Points on `count` random polynomials of any degree from t to n - 1, by one agreement.

        Above n - t - 1, the faulty members can keep them from ever being opened.
        """
        if not (isinstance(degree, int) and self.t <= degree < self.n):
            raise UsageError(f"degree {degree!r} is not possible. Use {self.t} to {self.n - 1}.")
        [vector] = await self._step(partial(self._computation.sample, degree, check_count(count)))
        return self._wrap(vector)

    async def double_sharings(self, count: int = 1) -> tuple[Shared, Shared]:
        """The same random values twice: at degree t, and at degree 2t."""
        step = partial(self._computation.sample, 2 * self.t, check_count(count), double=True)
        low, high = await self._step(step)
        return self._wrap(low), self._wrap(high)

    async def prepare(self, count: int) -> None:
        """Make the double sharings for so many products now, so that each takes one round later."""
        spare = len(self._masks[0]) if self._masks else 0
        check_count(spare + check_count(count))
        low, high = await self.double_sharings(count)
        if self._masks:
            low, high = self._masks[0].join(low), self._masks[1].join(high)
        self._masks = low, high

    async def input(self, owner: int, count: int, values: Sequence[int] | None = None) -> Shared:
        """The `count` values of one member, which alone gives them. All wait for that member."""
        if owner not in range(1, self.n + 1):
            raise UsageError(f"there is no member {owner!r} to give an input. Use 1 to {self.n}.")
        if owner == self.me and (values is None or len(values) != count):
            raise UsageError(f"member {owner} owns this input, and must give its {count} values.")
        given = [self._field.encode(value) for value in values or () if owner == self.me]
        step = partial(self._computation.input, owner, check_count(count), given)
        return self._wrap(await self._step(step))

    async def inputs(self, values: Sequence[int]) -> dict[int, Shared]:
        """Every member gives equally many values. Up to t are left out, honest ones perhaps."""
        check_count(len(values))
        given = [self._field.encode(value) for value in values]
        vectors = await self._step(partial(self._computation.inputs, given))
        return {member: self._wrap(vector) for member, vector in vectors.items()}

    async def multiply(self, x: Shared, y: Shared) -> Shared:
        """Entry by entry: the paper's equation (8). Each product uses up one double sharing."""
        x._check_length(len(y))
        for factor in (x, y):
            factor._check_session(self._field)
            if factor.degree != self.t:
                raise UsageError(
                    f"a factor has degree {factor.degree}, and must have t = {self.t}."
                )
        if (missing := len(x) - (len(self._masks[0]) if self._masks else 0)) > 0:
            await self.prepare(missing)
        assert self._masks is not None
        (low, high), count, self._masks = self._masks, len(x), None
        if len(low) > count:
            self._masks, low, high = (low[count:], high[count:]), low[:count], high[:count]
        step = partial(self._computation.open, high._vector, (x._vector, y._vector))
        return self._field.decode(await self._step(step)) - low

    async def open(self, x: Shared) -> list[int]:
        """Reveal the values to every member."""
        x._check_session(self._field)
        return self._field.decode(await self._step(partial(self._computation.open, x._vector)))

    def _wrap(self, vector: Vector) -> Shared:
        return Shared(self._field, vector)

    async def _step(self, step: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """The program is an ordinary task, which may await anything. The step is the runner's."""
        if self._is_busy or self._is_over:
            raise UsageError(
                "a step was begun before the last had ended, or after the program had. Await one "
                "at a time, and join vectors to do more in one."
            )
        result: asyncio.Future[T] = asyncio.get_running_loop().create_future()

        async def run() -> None:
            try:
                settle = partial(result.set_result, await step())
            except UsageError as error:
                settle = partial(result.set_exception, error)
            self._is_busy = False
            if not result.cancelled():
                settle()

        self._is_busy = True
        self._runner.submit(run())
        return await result

    async def _drive(
        self, program: Callable[["Session"], Awaitable[T]], done: Callable[[T], None]
    ) -> None:
        """Run the program, and then serve the others until all have finished too."""

        async def serve(_: Channel) -> None:
            await self._ended.until(lambda: self._is_over)
            await self._computation.finish()

        async def end() -> None:
            self._is_over = True
            self._ended.notify()

        async def compute() -> None:
            done(await program(self))
            self._runner.submit(end())

        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._runner.run(serve))
                tasks.create_task(compute())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            self._is_over = True
            self._computation.erase()
