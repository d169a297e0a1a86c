/* Retiring and catching up: rules G.1 to G.4 and K.6 of docs/protocol.md.
 *
 * The code is adkg/protocols/dkg/retirement.py and generation.py, and adkg/node/stranding.py.
 */

#ifndef N
#define N 4             /* Members. */
#endif
#ifndef T
#define T ((N - 1) / 3)
#endif
#ifndef K
#define K (N - T)       /* The highest threshold, which leaves no share to spare. */
#endif
#ifndef F
#define F T             /* Faulty members. There are as many faulty guests. */
#endif
#ifndef GUESTS
#define GUESTS 1        /* Honest old holders without a seat. */
#endif

#define HONEST (N - F)
#define SLOTS (HONEST + GUESTS)
#include "common.h"

#define SEAT     (1 << 0)   /* It is a member, and no guest. */
#define RANDEX   (1 << 1)   /* It knows the dealers, and has sent RANDEX to all. */
#define KEY      (1 << 2)   /* It has sent KEY. */
#define FETCHED  (1 << 3)   /* It has fetched the outcome. */
#define OUTPUT   (1 << 4)   /* It has the outcome. A member has its share, and sent CONFIRM. */
#define DONE     (1 << 5)   /* It has sent DONE. */
#define RETIRE   (1 << 6)   /* It has sent RETIRE. */
#define RETIRED  (1 << 7)   /* It has stopped A to F, erased its secrets, and sent RETIRED. */
#define GONE     (1 << 8)   /* It has retired and exited, and never runs again. */
#define MISLED   (1 << 9)   /* It has taken an outcome that only the faulty vouch for. */

mtype = { one_outcome, no_early_erasure, never_stranded, all_finish }

/* The guards. Each -DNO_... takes one away. */

#ifdef NO_DONE_QUORUM
#define DONE_QUORUM (T + 1)
#else
#define DONE_QUORUM (N - T)         /* G.2 */
#endif

#if defined(NO_ECHO)
#define ECHO_QUORUM (N + 1)
#elif defined(NO_ECHO_QUORUM)
#define ECHO_QUORUM T
#else
#define ECHO_QUORUM (T + 1)         /* G.2 */
#endif

#if defined(NO_WAITING)
#define RETIRE_QUORUM 0             /* It stops once its record is signed. */
#elif defined(NO_RETIRE_QUORUM)
#define RETIRE_QUORUM (T + 1)
#else
#define RETIRE_QUORUM (2 * T + 1)   /* G.3 */
#endif

#ifdef NO_RETIRED_RULE
#define RETIRED_QUORUM (N + 1)
#else
#define RETIRED_QUORUM (T + 1)      /* G.3 */
#endif

#ifdef NO_SEAT_CHECK
#define GUESTS_LIES LIES
#else
#define GUESTS_LIES 0               /* K: a guest is in no quorum. */
#endif

#ifdef NO_VOUCHING
#define VOUCHERS T
#else
#define VOUCHERS (T + 1)            /* G.4 */
#endif

/* Who keeps its RANDEX on retiring (G.3). `Retirement.done` is what notes the ciphertexts. */
#ifdef NO_KEPT_RANDEX
#define keepers 0
#else
#define keepers count_but(RETIRED | RANDEX | DONE, GONE)
#endif

/* What a participant can count. Until the calm, that is all that was ever sent, and any lie. Then
 * it is only what is sure to come: a retired member may have restarted, and says again no more
 * than `Retirement.resume` does. */
#define heard(message) (count_but(SEAT | message, (calm -> GONE : 0)) + LIES)
#define heard_key      (count_but(KEY, (calm -> RETIRED : 0)) + LIES)
#define sure_randex    (count_but(RANDEX, RETIRED) + keepers)
#define heard_randex   (calm -> sure_randex : count(RANDEX) + F)

inline judge() {
    sort_members();

    require(one_outcome, count(MISLED) == 0);

    /* Once anybody has erased, t + 1 honest members have the outcome and everybody's RANDEX. So
     * each of the n - t >= k honest shares is stored, or can be had without the faulty. */
    require(no_early_erasure, count(RETIRED) == 0 || count(OUTPUT | RANDEX | DONE) > T);

    witness(erasure_before_k_shares, count(RETIRED) > 0 && count(SEAT | OUTPUT) < K);
    witness(guest_erases_first, count(RETIRED) > 0 && count(SEAT | RETIRED) == 0);
    witness(retired_without_done, count_but(SEAT | RETIRED, DONE) > 0);
    witness(only_t_plus_1_serve,
            count(GONE) > 0 && keepers == T + 1 && count_but(FETCHED, OUTPUT) > 0)
}

proctype participant(byte me) {
end:
    do
    :: atomic {
        if
        /* A to E, and F.1. The agreement may end here at any time. It is sure to end only while
         * every honest member still votes. */
        :: has(SEAT) && lacks(RANDEX | RETIRED) && (!calm || count(SEAT | RETIRED) == 0) ->
            set(RANDEX)

        /* F.2 and F.3. */
        :: has(RANDEX) && lacks(KEY | RETIRED) && heard_randex > T ->
            set(KEY)

        /* F.4, F.5 and G.1. A member that has caught up meanwhile still sends DONE here. */
        :: has(KEY) && lacks(DONE | RETIRED) && heard_key >= K ->
            set(OUTPUT | DONE)

        /* G.2. */
        :: (has(SEAT) && lacks(RETIRE)
            && (heard(DONE) >= DONE_QUORUM || heard(RETIRE) >= ECHO_QUORUM)) ->
            set(RETIRE)

        /* G.3, and for a guest K.6. The CONFIRM of a member goes with its OUTPUT. */
        :: (has(OUTPUT) && lacks(RETIRED) && heard(OUTPUT) > T
            && (heard(RETIRE) >= RETIRE_QUORUM
                || heard(RETIRED) + GUESTS_LIES >= RETIRED_QUORUM)) ->
            set(RETIRE | RETIRED)

#ifndef NO_CATCHING_UP
        /* G.4: FETCH. Of t + 1 who name one digest, one is honest and answers, retired or not. */
        :: lacks(FETCHED | OUTPUT) && heard(DONE) >= VOUCHERS ->
            set(FETCHED)

        /* The faulty name the digest of another outcome. */
        :: lacks(FETCHED | OUTPUT) && LIES >= VOUCHERS ->
            set(FETCHED | MISLED)
#endif

        /* G.4: the share, by F.2. Such a member has sent no RANDEX, and so sends no DONE (G.1). */
        :: has(SEAT | FETCHED) && lacks(OUTPUT) && heard_randex > T ->
#ifdef NO_RANDEX_BEFORE_DONE
            set(OUTPUT | DONE)
#else
            set(OUTPUT)
#endif

        /* A guest needs only the outcome. */
        :: has(FETCHED) && lacks(SEAT | OUTPUT) ->
            set(OUTPUT)

        /* The end of G: a latecomer gives up when at most t others have sent a RANDEX, or may yet.
         * The faulty have sent bad ones. This step is never possible. */
        :: (is_checked(never_stranded) && has(SEAT | FETCHED) && lacks(OUTPUT)
            && count_but(SEAT, RETIRED) - 1 + keepers <= T) ->
            require(never_stranded, false)

        /* It exits. The operators see to it that t + 1 who took part to the end still serve
         * (docs/operators.md, "Latecomers"). */
        :: (!calm && has(SEAT | RETIRED) && lacks(GONE)
            && count_but(RETIRED | DONE, GONE) - has(DONE) > T) ->
            set(GONE)
        fi;
        d_step { judge() }
    }
    od
}

init {
    byte me;
    atomic {
        for (me : 0 .. SLOTS - 1) {
            member[me] = (me < GUESTS -> 0 : SEAT);
            run participant(me)
        }
    }
    atomic { calm = true; printf("It turns calm.\n") }
    timeout;
    d_step {
        require(all_finish, count(OUTPUT | RETIRED) == SLOTS);
        witness(latecomer_finishes, count_but(SEAT | RETIRED, RANDEX) > 0)
    }
}
