/* What the models have in common. docs/models.md explains them.
 *
 * A model defines SLOTS, its number of honest participants, and then includes this file.
 *
 * An honest participant is one word of flags: what it has on disk, has in memory and has sent.
 * There are no queues. What has been sent may arrive at any later time, so a rule that waits for
 * q messages may fire once q - F honest members have sent theirs: the F faulty ones say anything
 * to anyone, and need no state.
 */

#if SLOTS > 8
#error "At most 8 honest participants fit."
#endif

int member[SLOTS];

/* The flags of the participant that takes the step. */
#define has(flags)   ((member[me] & (flags)) == (flags))
#define lacks(flags) ((member[me] & (flags)) == 0)
#define set(flags)   member[me] = member[me] | (flags); trace(" sets ", #flags)
#define clear(flags) member[me] = member[me] & ~(flags); trace(" clears ", #flags)

/* A replayed trace prints each change. */
#ifdef REPORT
#define trace(verb, flags)
#else
#define trace(verb, flags) printf("%d", me); printf(verb); printf(flags); printf("\n")
#endif

/* How many honest participants have all the flags of `with`, and none of `without`. */
#define count(with) count_but(with, 0)
#define count_but(with, without) (SUM((with), ((with) | (without))))

#define IS(i, with, mask) ((member[i] & mask) == with)
#define SUM_2(w, m) IS(0, w, m) + IS(1, w, m)
#define SUM_3(w, m) SUM_2(w, m) + IS(2, w, m)
#define SUM_4(w, m) SUM_3(w, m) + IS(3, w, m)
#define SUM_5(w, m) SUM_4(w, m) + IS(4, w, m)
#define SUM_6(w, m) SUM_5(w, m) + IS(5, w, m)
#define SUM_7(w, m) SUM_6(w, m) + IS(6, w, m)
#define SUM_8(w, m) SUM_7(w, m) + IS(7, w, m)
#if SLOTS == 2
#define SUM SUM_2
#elif SLOTS == 3
#define SUM SUM_3
#elif SLOTS == 4
#define SUM SUM_4
#elif SLOTS == 5
#define SUM SUM_5
#elif SLOTS == 6
#define SUM SUM_6
#elif SLOTS == 7
#define SUM SUM_7
#else
#define SUM SUM_8
#endif

/* Liveness. At any moment the world may turn calm for good: the faulty fall silent, nothing
 * crashes, and what is still on offer arrives. No step can be repeated from then on, so every run
 * comes to rest, and there the model requires that everybody has finished. */
bool calm;
#define LIES (calm -> 0 : F)

/* Symmetry. No rule names a member, so the words are sorted after each step, and states that
 * differ only in who is who become one. -DUNSORTED keeps the numbers, which a trace needs. */
hidden int moved;
hidden byte sorted, place;

inline sort_members() {
#ifdef UNSORTED
    skip
#else
    for (sorted : 1 .. SLOTS - 1) {
        moved = member[sorted];
        place = sorted;
        do
        :: place > 0 && member[place - 1] > moved -> member[place] = member[place - 1]; place--
        :: else -> break
        od;
        member[place] = moved
    }
    skip
#endif
}

/* With -DREPORT the search itself prints each line, once. Otherwise a replayed trace does. */
#ifdef REPORT
#define say(text) c_code { static int said; if (!said++) puts(#text); }
#else
#define say(text) printf(#text); printf("\n")
#endif

/* A property, which must hold whenever it is looked at. -DONLY=name leaves out the others. */
#ifdef ONLY
#define is_checked(property) (property == ONLY)
#else
#define is_checked(property) true
#endif
#define require(property, condition) \
    if :: is_checked(property) && !(condition) -> say(broken: property); assert(false) :: else fi

/* A situation that some run should come to, or a property would hold for want of a test. */
#ifdef REPORT
#define witness(name, condition) if :: (condition) -> say(reached: name) :: else fi
#else
#define witness(name, condition) skip
#endif
