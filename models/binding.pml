/* Binding a presignature to one request: rules S1 to S3 of docs/ecdsa.md, and the guards under
 * "Presignatures are dangerous".
 *
 * The code is adkg/protocols/signing/presigned/binding.py and adkg/home/pool.py. There is one
 * presignature, which every member has stored, and two requests, A and B, which every operator
 * approves.
 *
 *   -DROLLBACK  One honest member's disk may be rolled back, which adkg cannot see.
 */

#ifndef N
#define N 4
#endif
#ifndef T
#define T ((N - 1) / 3)
#endif
#ifndef K
#define K (T + 1)       /* The lowest threshold, at which a second signature is easiest. */
#endif
#ifndef F
#define F T             /* Faulty members. They keep the presignature, and promise it to both. */
#endif
#ifndef MISHAPS
#define MISHAPS 2       /* Crashes and restored backups, of all members together. */
#endif

#define SLOTS (N - F)
#include "common.h"

#define A 0
#define B 1

/* On disk. */
#define STORED      (1 << 0)            /* ID.json */
#define COPY        (1 << 1)            /* It is not the file that ID.stamp names. */
#define SPENT       (1 << 2)            /* spent/ID.json */

/* In memory. */
#define PRESIGNING  (1 << 3)            /* `adkg presign` has it still, and may store it again. */
#define LOADED(r)   (1 << (4 + (r)))    /* The session of request r has read it. */
#define BINDING(r)  (1 << (6 + (r)))    /* That session is inside `DiskPool.bind`, with the lock. */
#define BOUND(r)    (1 << (8 + (r)))    /* `bind` has returned True. */
#define LOCKED      (BINDING(A) | BINDING(B))
#define MEMORY      (PRESIGNING | LOADED(A) | LOADED(B) | LOCKED | BOUND(A) | BOUND(B))

/* Sent. */
#define PROMISE(r)  (1 << (10 + (r)))   /* BIND */
#define ROW(r)      (1 << (12 + (r)))   /* Its coin share, after which its row may leave. */

byte mishaps;
bool contested;                         /* Some member has read it for B. */
bool rolled_back;

mtype = { one_promise, one_request, one_signature, lone_request_signs }

#if defined(NO_QUORUM)
#define QUORUM 1                        /* A flag at each member, and no more. */
#elif defined(NO_OVERLAP)
#define QUORUM (2 * T + 1)              /* Enough only if n = 3t + 1. */
#elif defined(NO_TOLERANCE)
#define QUORUM N
#else
#define QUORUM ((N + T) / 2 + 1)        /* S2: `echo_quorum`. */
#endif

/* `PoolFolder._is_live`. */
#ifdef NO_STAMP
#define is_live (has(STORED) && lacks(SPENT))
#else
#define is_live (has(STORED) && lacks(SPENT | COPY))
#endif

#ifdef NO_SECOND_LOOK
#define may_bind true                   /* It was live when it was read. */
#else
#define may_bind is_live
#endif

#ifdef NO_LOOK_BEFORE_UPDATE
#define may_update lacks(SPENT)         /* It trusts the mark, which may have been trimmed. */
#else
#define may_update is_live
#endif

#define is_signed(r) (count(ROW(r)) + F >= K)

inline judge() {
    sort_members();

#ifndef ROLLBACK
    require(one_promise, count(PROMISE(A) | PROMISE(B)) == 0);
#endif

    /* So no honest coin share leaves while another request could still get the presignature. */
    require(one_request, count(ROW(A)) == 0 || count(ROW(B)) == 0);

    /* Two signatures give away the key. */
    require(one_signature, !(is_signed(A) && is_signed(B)));

    witness(signed_despite_a_rival, is_signed(B) && count(PROMISE(A)) > 0);
    witness(promises_split, count(PROMISE(A)) > 0 && count(PROMISE(B)) > 0);
    witness(both_sessions_read_it, count(LOADED(A) | LOADED(B)) > 0);
    witness(crash_inside_bind, count_but(STORED | SPENT, LOCKED) > 0);
    witness(restored_after_use, count(STORED | COPY | ROW(A)) > 0)
}

/* The steps of one request's session. */
inline session(r) {
    if
    /* S1: the choice, and `DiskPool.load`. Any member may choose it for any request. Once it is
     * calm, no further request comes. */
    :: is_live && lacks(LOADED(r) | LOCKED) && (r == A || !calm) ->
        set(LOADED(r));
        contested = contested || r == B

    /* S1: `DiskPool.bind` looks again under the lock, records the request, and erases the file. */
    :: has(LOADED(r)) && lacks(LOCKED | BOUND(r)) && may_bind ->
#ifdef NO_WRITE_BEFORE_PROMISE
        set(BINDING(r) | PROMISE(r))
#else
        set(BINDING(r) | SPENT)
#endif
    :: has(BINDING(r)) ->
        clear(BINDING(r) | STORED | COPY);
        set(BOUND(r) | SPENT)

    /* S1: only then does BIND leave. */
    :: has(BOUND(r)) && lacks(PROMISE(r)) ->
        set(PROMISE(r))

    /* S2 and S3. */
    :: has(BOUND(r) | PROMISE(r)) && lacks(ROW(r)) && count(PROMISE(r)) + LIES >= QUORUM ->
        set(ROW(r))
    fi
}

proctype participant(byte me) {
end:
    do
    :: atomic {
        if
        :: session(A)
        :: session(B)

        /* P6: `DiskPool.update` stores it again, with more responses. */
        :: !calm && has(PRESIGNING) && lacks(LOCKED) && may_update ->
            clear(COPY);
            set(STORED)

        /* `PoolFolder._forget` trims an old mark. First it erases what a crash has left. */
        :: !calm && has(SPENT) && lacks(LOCKED) ->
            clear(SPENT | STORED | COPY)

        /* A crash. */
        :: !calm && mishaps < MISHAPS ->
            clear(MEMORY);
            mishaps++

        /* A backup from before the promise is restored. */
        :: !calm && mishaps < MISHAPS ->
            clear(MEMORY | SPENT);
            set(STORED | COPY);
            mishaps++

#ifdef ROLLBACK
        :: !calm && !rolled_back ->
            clear(MEMORY | SPENT | COPY);
            set(STORED);
            rolled_back = true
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
            member[me] = STORED | PRESIGNING;
            run participant(me)
        }
    }
    /* After a race or a mishap the presignature may be spent in vain, and S1 presigns anew. */
end:
    atomic { !contested && mishaps == 0 && !rolled_back -> calm = true; printf("It turns calm.\n") }
    timeout;
    d_step {
        require(lone_request_signs, count(ROW(A)) >= K);
        witness(signed_without_the_faulty, count(ROW(A)) >= K)
    }
}
