/* No slashable pair, in one committee and across a reshare: rules V1 to V5 of docs/protocol.md.
 *
 * The code is adkg/schemes/ethereum/rules.py, adkg/service/guard.py and adkg/home/slashing/.
 *
 * A run begins by choosing a slashable pair of duties, A and B, and then tries to get both signed.
 * Every such pair is tried. Other duties only raise marks, which makes a member refuse more, so
 * they are left out, and of a history only its verdict on A and on B is kept. Time goes in epochs,
 * each with one slot.
 *
 * Without -DRESHARE, one committee is asked for both, through crashes, refreshes and lost
 * histories. With it, the old committee is asked for A and the new one for B, and:
 *
 *   -DMEMBERS_FIRST  A member of the new committee aborts at any time, and a leaver once they all
 *                    have. Otherwise nobody aborts until all have stopped for good, and no member
 *                    has the result.
 */

#ifndef N
#define N 4             /* The old committee and the new have the same n, t and k. */
#endif
#ifndef T
#define T ((N - 1) / 3)
#endif
#ifndef K
#define K ((N + T) / 2 + 1)     /* The lowest with 2k - n > t. */
#endif
#ifndef F
#define F T             /* Faulty members of each committee. They sign everything. */
#endif
#ifndef LEAVERS
#define LEAVERS 0       /* Honest holders who leave in the reshare. As many newcomers join. */
#endif
#ifndef LAST
#define LAST 3          /* The last epoch of a duty. */
#endif

#if !defined(RESHARE) && LEAVERS > 0
#error "Only a reshare has leavers."
#endif

#define HONEST (N - F)
#define SLOTS (HONEST + LEAVERS)
#include "common.h"

#define AHEAD 1         /* V1: SLOTS_AHEAD. */
#define SKEW  1         /* CLOCK_SKEW_SLOTS. Each look at a clock gives `now` or `now + SKEW`. */

#define A 0
#define B 1

#define HOLDER      (1 << 0)            /* It is in the old committee. */
#define SEAT        (1 << 1)            /* It is in the new one. */
#define REFUSES(d)  (1 << (2 + (d)))    /* The marks of the history that judges d forbid it. */
#define SIGNED(d)   (1 << (4 + (d)))    /* It has passed d. Its partial may leave at any time. */
#define MARKED      (1 << 6)            /* V4: the mark, on the share that it serves. */
#define MARKED_NEXT (1 << 7)            /* On that of a refresh from which it has yet to retire. */
#define DEALT       (1 << 8)
#define RESULT      (1 << 9)            /* It has stored the reshare's result. */
#define SERVES      (1 << 10)           /* Its service has opened the new committee's history. */
#define ABORTED     (1 << 11)
#define RESTORED    (1 << 12)           /* It serves the old share from a backup, without marks. */

byte now;
bool are_blocks;                        /* A block's slot is its `target`. */
byte source[2], target[2];
bool given_up;

mtype = { no_slashable_pair }

/* Two blocks of one slot, a double vote, or a vote that surrounds another. */
#define surrounds(d, e) (source[d] < source[e] && target[e] < target[d])
#define is_slashable \
    (target[A] == target[B] || (!are_blocks && (surrounds(A, B) || surrounds(B, A))))

/* V1, by the fastest clock. */
#ifdef NO_HORIZON
#define is_due(d) true
#else
#define is_due(d) (target[d] <= now + SKEW + AHEAD)
#endif

/* V2: `Marks.after_block` and `Marks.after_attestation`, for a duty that is not at the marks. */
#ifdef NO_SOURCE_MARK
#define forbid(d, source_mark, target_mark) (target[d] <= target_mark)
#else
#define forbid(d, source_mark, target_mark) \
    (target[d] <= target_mark || (!are_blocks && source[d] < source_mark))
#endif

/* V2 refuses a source above the target, whatever the marks are. No such duty is tried. */
#ifdef NO_ORDER_CHECK
#define is_ordered(d) true
#else
#define is_ordered(d) (source[d] <= target[d])
#endif

#define allows(d) (lacks(REFUSES(d) | SIGNED(d)) && is_due(d))

/* V3: `Marks.furthest`, by the slowest clock. */
#ifdef NO_SKEW_MARGIN
#define FLOOR (now + AHEAD)
#else
#define FLOOR (now + SKEW + AHEAD)
#endif

#if defined(NO_FLOOR)
#define floor_on(d) 0
#elif defined(NO_SOURCE_FLOOR)
#define floor_on(d) (forbid(d, 0, FLOOR) -> REFUSES(d) : 0)
#else
#define floor_on(d) (forbid(d, FLOOR, FLOOR) -> REFUSES(d) : 0)
#endif

/* V4: `has_stopped`. Retiring removes the marks, and the service may have the old share still. */
#if defined(NO_STOP)
#define has_stopped false
#elif defined(NO_LOOK_AT_REFRESH)
#define has_stopped (!lacks(MARKED | RESULT))
#elif defined(NO_LOOK_AT_RESULT)
#define has_stopped (!lacks(MARKED | MARKED_NEXT))
#else
#define has_stopped (!lacks(MARKED | MARKED_NEXT | RESULT))
#endif

#ifdef NO_MARK_BEFORE_DEALING
#define may_deal true
#else
#define may_deal (!lacks(MARKED | MARKED_NEXT))
#endif

/* V3: a restored history is held. Its operator does not resume one that has lost a mark. */
#ifdef NO_HOLD
#define may_sign_old (has(RESTORED) || !has_stopped)
#else
#define may_sign_old (lacks(RESTORED) && !has_stopped)
#endif

/* K.7. For validators it is k. */
#define NEEDED (K > (N + T) / 2 -> K : (N + T) / 2 + 1)

#ifdef MEMBERS_FIRST
#define may_run   lacks(ABORTED)
#define may_abort (has(SEAT) || count(SEAT | ABORTED) == HONEST)
#else
#define may_run   (!given_up)
#define may_abort (count(SEAT | RESULT) == 0)
#endif

#define is_signed(d) (count(SIGNED(d)) + F >= K)

inline judge() {
    sort_members();

    require(no_slashable_pair, !(is_signed(A) && is_signed(B)));

    witness(block_signed, are_blocks && is_signed(B));
    witness(attestation_signed, !are_blocks && is_signed(B));
#ifdef RESHARE
    witness(both_committees_are_asked, is_signed(A) && count(SERVES) + F >= K)
#else
    witness(one_partial_short, is_signed(A) && count(SIGNED(B)) + F == K - 1)
#endif
}

/* V1 and V2: `Guard.objection` raises the marks to d, and syncs them. */
#define sign(d, other) \
    set(SIGNED(d) | (forbid(other, source[d], target[d]) -> REFUSES(other) : 0))

proctype participant(byte me) {
end:
    do
    :: atomic {
        if
#ifndef RESHARE
        :: allows(A) -> sign(A, B)
        :: allows(B) -> sign(B, A)

        /* V3: its history is lost, put back, or has been out of use while a copy signed. At worst
         * it is empty, and its operator resumes it at once. */
        :: clear(REFUSES(A) | REFUSES(B));
            set(floor_on(A) | floor_on(B))

        /* A crash (V2) or a refresh (V5) changes no mark, and so is no step. */
#ifdef NO_LASTING_MARKS
        :: clear(REFUSES(A) | REFUSES(B))
#endif
#else
        /* The old committee signs. At worst its history is empty. */
        :: has(HOLDER) && may_sign_old && allows(A) ->
            set(SIGNED(A));
            witness(signs_again_after_abort, has(DEALT))

        /* V4: `adkg run` marks the share, and then deals it. */
        :: has(HOLDER) && may_run && lacks(MARKED | MARKED_NEXT | RESULT) ->
            if
            :: set(MARKED)
            :: set(MARKED_NEXT)
            fi
        :: has(HOLDER) && may_run && lacks(DEALT | RESULT) && may_deal ->
            set(DEALT)

        /* K.3 to K.5: the result needs the dealings. Nothing else is asked of the agreement. */
        :: (may_run && lacks(RESULT) && count(DEALT) + F >= NEEDED
            && (lacks(HOLDER) || has(DEALT))) ->
            set(RESULT)

        /* K.6: the old share is erased, and its marks with it. */
        :: has(RESULT) && !lacks(MARKED | MARKED_NEXT) ->
            clear(MARKED | MARKED_NEXT)

        /* V3: one dealer's home is put back from before the reshare. */
        :: has(DEALT) && lacks(ABORTED) && count(RESTORED) == 0 ->
            set(RESTORED | floor_on(A))

        /* V5: the service gets the new share, and its history begins with the marks of V3. */
        :: has(SEAT | RESULT) && lacks(SERVES) ->
            set(SERVES | floor_on(B))

        /* The new committee signs. */
        :: has(SERVES) && allows(B) ->
            set(SIGNED(B))

        /* V4: `adkg abort` gives up the seat and removes the mark, both in one command. */
        :: lacks(RESULT | ABORTED) && may_abort ->
            clear(MARKED | MARKED_NEXT);
            set(ABORTED);
            given_up = true
#endif
        fi;
        d_step { judge() }
    }
    od
}

inline choose(epoch) {
    do
    :: epoch < LAST -> epoch++
    :: break
    od
}

init {
    byte me;
    atomic {
        choose(target[A]);
        choose(target[B]);
        if
        :: are_blocks = true
        :: choose(source[A]); choose(source[B])
        fi;
end_harmless:
        is_slashable && is_ordered(A) && is_ordered(B);
        printf("Blocks: %d. A: %d to %d. B: %d to %d.\n",
               are_blocks, source[A], target[A], source[B], target[B]);
        for (me : 0 .. SLOTS - 1) {
            member[me] = (me < HONEST -> HOLDER : 0) | (me >= LEAVERS -> SEAT : 0);
            run participant(me)
        }
        d_step { sort_members() }
    }
    /* Once every duty is due, more time only raises the marks of V3. */
    do
    :: atomic { now + SKEW + AHEAD < LAST -> now++; printf("It is epoch %d.\n", now) }
    :: else -> break
    od
}
