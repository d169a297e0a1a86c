/* A refresh or a reshare, with crashes and `adkg abort`: rules H.4 and K.3 to K.7 of
 * docs/protocol.md, and "Giving up" in docs/operators.md.
 *
 * The code is adkg/home/ledger.py, succession.py and abort.py, and adkg/node/remainder.py. Each
 * write to disk is a step of its own, and a crash may come between any two.
 *
 *   -DREFRESH      The ceremony is a refresh. Otherwise it is a reshare.
 *   -DRIVAL        The holders may also run another reshare of the epoch, to strangers.
 *   -DSOLE         Every reshare is planned as a sole successor.
 *   -DUNTIL_DEALT  Runs go no further than their dealings, which alone decide about a fork.
 *   -DHASTY        An operator aborts at any time. Otherwise only when all have stopped, its home
 *                  has heard what the honest have said, and nobody will run the file again.
 */

#ifndef N
#define N 4             /* The old committee and the new have the same n, t and k. */
#endif
#ifndef T
#define T ((N - 1) / 3)
#endif
#ifndef K
#define K (2 * T + 1)
#endif
#ifndef F
#define F T             /* Faulty members of each committee. */
#endif
#ifndef LEAVERS
#define LEAVERS 0       /* Honest holders who leave in a reshare. As many newcomers join. */
#endif

#if defined(REFRESH) && LEAVERS > 0
#error "A refresh keeps its members."
#endif

#define HONEST (N - F)
#define SLOTS (HONEST + LEAVERS)
#include "common.h"

#define SEAT           (1 << 0)     /* It is a member of the new committee, and no guest. */

/* On disk. */
#define OLD_SHARE      (1 << 1)
#define SEED           (1 << 2)     /* The one-use key of its card, and with it the journal. */
#define ENDORSED       (1 << 3)     /* sole-successor.json names this ceremony. */
#define MARKED         (1 << 4)     /* The old share's mark names this ceremony. */
#define CARD_USED      (1 << 5)     /* The card's mark. From then on the member votes. */
#define RESULT         (1 << 6)     /* The new epoch's record, and a member's share. */
#define FAREWELL       (1 << 7)     /* farewell.json: it has retired. */
#define KEEPS          (1 << 8)     /* The farewell has the RANDEX. Before FAREWELL, in memory. */
#define RIVAL_ENDORSED (1 << 9)
#define RIVAL_MARKED   (1 << 10)

/* In memory: the command that holds the key's lock, and how far it is. */
#define RUNS           (1 << 11)
#define RETIRING       (1 << 12)
#define RUNS_RIVAL     (1 << 13)
#define ABORTS         (1 << 14)
#define BUSY           (RUNS | RETIRING | RUNS_RIVAL | ABORTS)

/* What has happened, and cannot be taken back. */
#define DEALT          (1 << 15)
#define RIVAL_DEALT    (1 << 16)
#define DONE           (1 << 17)
#define ERASED         (1 << 18)    /* It has erased its old share. */

bool aborted;                       /* Some operator has aborted either ceremony. */

mtype = { key_remains, no_early_erasure, one_heir, sole_successor, all_finish }

#ifdef REFRESH
#define IS_REFRESH true
#else
#define IS_REFRESH false
#endif

#ifdef SOLE
#define RIVAL_IS_SOLE true
#else
#define RIVAL_IS_SOLE false
#endif
#define IS_SOLE (RIVAL_IS_SOLE && !IS_REFRESH)

/* K.3 and K.7: how many holders a reshare takes. */
#if defined(SOLE) && !defined(NO_SOLE_QUORUM) && (N + T) / 2 + 1 > K
#define NEEDED ((N + T) / 2 + 1)
#else
#define NEEDED K
#endif

/* `Succession._check_mark`: whether the share is free of the other ceremony's marks. */
#ifdef NO_SHARE_MARK
#define is_free(mark, endorsement) (!IS_SOLE || lacks(endorsement))
#else
#define is_free(mark, endorsement) (lacks(mark) && (!IS_SOLE || lacks(endorsement)))
#endif

/* `Succession.authorise` comes before the dealing. */
#ifdef NO_MARK_BEFORE_DEALING
#define may_deal(marks) true
#else
#define may_deal(marks) has(marks)
#endif

/* `Succession.revoke` leaves the endorsement (K.7). */
#ifdef NO_LASTING_ENDORSEMENT
#define revoke(mark, endorsement) clear(mark | endorsement)
#else
#define revoke(mark, endorsement) clear(mark)
#endif

/* `Ledger.commit` stores the result before the step's messages leave. */
#ifdef NO_STORE_BEFORE_DONE
#define may_say_done true
#else
#define may_say_done has(RESULT)
#endif

/* `Ledger.retire` stores what latecomers need before it erases what that comes from. */
#ifdef NO_FAREWELL_FIRST
#define may_erase_seed true
#else
#define may_erase_seed has(FAREWELL)
#endif

/* `_check_can_give_up_result` in abort.py. */
#ifdef NO_REFUSAL_WITH_RESULT
#define abort_refuses false
#else
#define abort_refuses has(RESULT)
#endif

/* A to F. They may end once enough have begun, whatever has become of those since. They are sure
 * to end only while enough honest participants are still at it. */
#define may_agree \
    (count(CARD_USED) + F >= N - T && (IS_REFRESH || count(DEALT) + F >= NEEDED))
#define must_agree \
    (count_but(CARD_USED | SEED, FAREWELL | RETIRING) >= N - T \
     && (IS_REFRESH || count(DEALT | OLD_SHARE) >= NEEDED))
#define agrees (calm -> must_agree : may_agree)

/* G, as retirement.pml has checked it. A latecomer needs t + 1 helpers. Retiring goes back to
 * n - t DONE, and once one honest participant retires, all can. */
#define helpers    (count_but(DONE | SEED, KEEPS) + count(KEEPS))
#define catches_up (helpers + LIES > T)
#ifdef NO_WAITING
#define may_retire true
#else
#define may_retire (count(DONE) + LIES >= N - T || count(FAREWELL) > 0)
#endif

/* The honest shares of the new epoch that are stored, or can be had without the faulty. */
#define can_start_over \
    (count_but(SEED, FAREWELL | RETIRING) >= N - T \
     && (IS_REFRESH || count(OLD_SHARE) + count_but(DEALT, OLD_SHARE) >= NEEDED))
#define new_shares \
    (count(SEAT | RESULT) + (helpers > T || can_start_over -> count_but(SEED, RESULT) : 0))
#define key_is_safe (count(OLD_SHARE) >= K || new_shares >= K)

/* The new committee of either reshare may be all strangers, so only the dealings count. */
#define this_can_finish  (IS_REFRESH -> may_agree : count(DEALT) + F >= NEEDED)
#define rival_can_finish (count(RIVAL_DEALT) + F >= NEEDED)
#define both_can_finish  (this_can_finish && rival_can_finish)

#define is_fresh  (has(SEAT) -> lacks(CARD_USED) : lacks(FAREWELL))
#define is_erased (has(FAREWELL) && lacks(SEED | OLD_SHARE))

/* What `adkg abort` would throw away, by `_check_nothing_is_thrown_away`. */
#define has_stakes (has(SEAT) -> has(CARD_USED | SEED) : has(MARKED))

#ifdef HASTY
#define may_run   true
#define may_abort true
#else
#define may_run   (!aborted)
#define all_have_stopped (count(RUNS) == 0)
#ifdef NO_HEARSAY
#define may_abort all_have_stopped
#else
#define may_abort (all_have_stopped && !(has_stakes && count(DONE) > T))
#endif
#endif

inline judge() {
    sort_members();

#ifdef HASTY
    witness(hasty_abort_loses_key, !key_is_safe);
#else
    require(key_remains, key_is_safe);
#endif

    /* H.4 and K.6. Those t + 1 cannot abort any more, and serve every member that does not. */
    require(no_early_erasure, count(ERASED) == 0 || (count(SEAT | RESULT) > T && helpers > T));

#ifdef RIVAL
    /* "A share goes into one ceremony, until its operator aborts that", and K.7. */
    require(one_heir, !both_can_finish || aborted || (2 * K <= N + T && !RIVAL_IS_SOLE));
    require(sole_successor, !both_can_finish || !IS_SOLE);

    witness(this_wins, this_can_finish && count(RIVAL_DEALT) > 0);
    witness(rival_wins, rival_can_finish && count(DEALT) + count(CARD_USED) > 0);
    witness(fork, both_can_finish && !aborted);
    witness(fork_after_abort, both_can_finish && aborted);
#endif
    witness(neither_epoch_has_k_stored, count(OLD_SHARE) < K && count(SEAT | RESULT) < K);
    witness(crash_while_erasing, count_but(FAREWELL | OLD_SHARE, BUSY) > 0);
    witness(abort_beside_a_result, count_but(CARD_USED, SEED | RESULT) > 0 && count(RESULT) > 0)
}

proctype participant(byte me) {
end:
    do
    :: atomic {
        if
        /* `adkg run`, for the first time or again. After a crash it finishes the erasure. */
        :: lacks(BUSY) && may_run && !is_erased && is_free(RIVAL_MARKED, RIVAL_ENDORSED) ->
#ifdef NO_RESUMED_ERASURE
            set(RUNS)
#else
            set(RUNS | (has(FAREWELL) -> RETIRING : 0))
#endif

        /* `Ledger.begin`: the endorsement, the share's mark and the card's, in this order. */
        :: has(RUNS | OLD_SHARE) && is_fresh && IS_SOLE && lacks(ENDORSED) ->
            set(ENDORSED)
        :: has(RUNS | OLD_SHARE) && is_fresh && (!IS_SOLE || has(ENDORSED)) && lacks(MARKED) ->
            set(MARKED)
        :: has(RUNS | SEAT) && is_fresh && (has(MARKED) || lacks(OLD_SHARE)) ->
            set(CARD_USED)

        /* K.1. */
        :: (!IS_REFRESH && has(RUNS | OLD_SHARE) && lacks(DEALT | FAREWELL)
            && may_deal(MARKED | (has(SEAT) -> CARD_USED : 0))) ->
            set(DEALT)

#ifndef UNTIL_DEALT
        /* H.3 or K.5, and G.1: a member stores its share, by its own votes or by G.4. */
        :: has(RUNS | CARD_USED | SEED) && lacks(RESULT) && (agrees || catches_up) ->
            set(RESULT)

        /* G.1: only then does DONE leave. */
        :: has(RUNS | CARD_USED | SEED) && lacks(DONE | RETIRING) && agrees && may_say_done ->
            set(DONE)

        /* A guest fetches the outcome, and stores the record. */
        :: has(RUNS | MARKED) && lacks(SEAT | RESULT) && count(DONE) + LIES > T ->
            set(RESULT)

        /* G.3 is met. */
        :: has(RUNS | RESULT) && lacks(RETIRING | FAREWELL) && may_retire ->
            set(RETIRING | (has(DONE | SEED) -> KEEPS : 0))

        /* `Ledger.retire`: the farewell, the seed and the old share (H.4, K.6), in this order. */
        :: has(RETIRING) && lacks(FAREWELL) ->
            set(FAREWELL)
        :: has(RETIRING | SEED) && may_erase_seed ->
            clear(SEED)
        :: has(RETIRING | FAREWELL | OLD_SHARE) && lacks(SEED) ->
            clear(OLD_SHARE | MARKED | ENDORSED | RIVAL_MARKED | RIVAL_ENDORSED);
            set(ERASED)
#endif

        /* A crash, a kill, or the end of the command. */
        :: !calm && !lacks(BUSY) ->
            clear(BUSY | (has(FAREWELL) -> 0 : KEEPS))

        /* `adkg abort`, without --force. With a result it refuses, unless the member has retired.
         * It then finishes the erasure, as `adkg run` does above. */
        :: (!calm && lacks(BUSY | FAREWELL) && (has(MARKED) || has(CARD_USED | SEED))
            && may_abort && !abort_refuses) ->
            set(ABORTS);
            aborted = true

        /* It erases the seed of a card that was used, and then frees the old share. */
        :: has(ABORTS | CARD_USED | SEED) ->
            clear(SEED)
        :: has(ABORTS) && !has(CARD_USED | SEED) && lacks(RESULT) ->
            revoke(MARKED, ENDORSED);
            clear(ABORTS)

        /* With a result, it would erase the old share. The refusal keeps it from here. */
        :: has(ABORTS | RESULT) && lacks(SEED) ->
            set((has(OLD_SHARE) -> ERASED : 0));
            clear(OLD_SHARE | MARKED | ENDORSED | ABORTS)

#ifdef RIVAL
        /* The same for the rival, in which every holder is a guest. A home that has a later
         * record refuses it (`Succession._check_not_superseded`). */
        :: has(OLD_SHARE) && lacks(BUSY | RESULT) && is_free(MARKED, ENDORSED) ->
            set(RUNS_RIVAL)
        :: has(RUNS_RIVAL) && RIVAL_IS_SOLE && lacks(RIVAL_ENDORSED) ->
            set(RIVAL_ENDORSED)
        :: has(RUNS_RIVAL) && (!RIVAL_IS_SOLE || has(RIVAL_ENDORSED)) && lacks(RIVAL_MARKED) ->
            set(RIVAL_MARKED)
        :: has(RUNS_RIVAL) && may_deal(RIVAL_MARKED) && lacks(RIVAL_DEALT) ->
            set(RIVAL_DEALT)
        :: has(RIVAL_MARKED) && lacks(BUSY) ->
            revoke(RIVAL_MARKED, RIVAL_ENDORSED);
            aborted = true
#endif
        fi;
        d_step { judge() }
    }
    od
}

init {
    byte me;
    atomic {
        for (me : 0 .. SLOTS - 1) {
            if
            :: me < LEAVERS -> member[me] = OLD_SHARE
            :: me >= HONEST -> member[me] = SEAT | SEED
            :: else -> member[me] = OLD_SHARE | SEAT | SEED
            fi;
            run participant(me)
        }
        d_step { sort_members() }
    }
#ifndef RIVAL
    /* However they have crashed, if nobody aborts, the same command takes everybody to the end. */
end:
    atomic { !aborted -> calm = true; printf("It turns calm.\n") }
    timeout;
    d_step {
        require(all_finish,
                count(RESULT | FAREWELL) == SLOTS && count(SEED) + count(OLD_SHARE) == 0);
        witness(latecomer_finishes, count_but(SEAT | FAREWELL, DONE) > 0)
    }
#endif
}
