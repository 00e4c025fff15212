/* `SharedWorkers` with SEATS seats, whose threads come at any time or never.
 * Each of BORROWERS tries up to RUNS runs, or any number, on any number of
 * seats. Another thread stops the pool at any time.
 */

#define FINISHED SEATS /* The counters before it are the seats'. */
#define COUNTERS (SEATS + 1)
#define MODULUS 8
#include "counter.pml"

#define BORROWED 1
#define STOPPED 2

byte pool_state, taken, begun;
byte job; /* Its borrower's process, which is never zero, or zero to leave. */
byte outputs[SEATS]; /* The job that each seat has just run. */

inline Begin(new_job, count) {
  job = new_job;
  for (seat : 0 .. count - 1) {
    Add(seat, 1, _);
    Wake(seat)
  }
}

active [SEATS] proctype Serve() {
  byte mine, next = 1;
  if
  :: atomic { mine = taken; taken++ } /* TakeSeat */
     do
     :: WaitFor(mine, next);
        if
        :: job == 0 -> break
        :: else
        fi;
        outputs[mine] = job;
        Add(FINISHED, 1, _);
        Wake(FINISHED);
        next = WRAP(next + 1)
     od
  :: skip
  fi
}

active [BORROWERS] proctype Borrower() {
  byte helpers, seat, before, runs;
  do
  ::
#ifdef RUNS
     atomic { runs < RUNS -> runs++ }
#endif
     select (helpers : 1 .. SEATS);
     if
     :: taken >= helpers -> /* TryBorrow */
        if
        :: atomic { pool_state == 0 -> pool_state = BORROWED }
           Begin(_pid, helpers); /* Run */
           begun = WRAP(begun + helpers);
           WaitFor(FINISHED, begun);
           atomic {
             for (seat : 0 .. helpers - 1) {
               assert(outputs[seat] == _pid);
               outputs[seat] = 0
             }
             skip
           }
           atomic { before = pool_state; pool_state-- } /* GiveBack */
#ifndef FAULT_GIVE_BACK_WITHOUT_DISMISSING
           if
           :: before != BORROWED -> Begin(0, SEATS)
           :: else
           fi
#endif
        :: pool_state != 0
        fi
     :: else
     fi
  :: break
  od
}

active proctype Stop() {
  byte seat, before;
  atomic { before = pool_state; pool_state = pool_state | STOPPED }
  if
  :: before == 0 -> Begin(0, SEATS)
  :: else
  fi
}
