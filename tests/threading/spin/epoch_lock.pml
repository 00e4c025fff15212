/* `EpochLock` between WORKERS workers, for ever.
 *
 * Without POINTS, as sliced layers use it: each `Produce` has its `Consume`.
 * OUTBOXES adds that many of an `Exchange`'s to each worker.
 *
 * With POINTS, as a stream does: a step has that many points, at which a worker
 * produces and then waits for any of its peers or none. Nothing else holds it
 * back until the team finishes the step.
 */

#define COUNTERS WORKERS
#define MODULUS 8
#include "counter.pml"

/* A worker's private epoch, which also stands for the data that it writes. */
byte epoch[WORKERS];
byte finished; /* The workers at the end of the step. */

#define HAS_WRITTEN(peer) (WRAP(epoch[peer] - epoch[_pid]) < MODULUS / 2)

#ifdef OUTBOXES
/* Each holds the epoch that it was last written for. */
byte outboxes[WORKERS * OUTBOXES];
#define OUTBOX(worker, round) outboxes[worker * OUTBOXES + (round) % OUTBOXES]
#endif

inline Produce() {
#ifdef OUTBOXES
  OUTBOX(_pid, epoch[_pid] + 1) = WRAP(epoch[_pid] + 1);
#endif
  epoch[_pid] = WRAP(epoch[_pid] + 1);
  Publish(_pid, epoch[_pid])
}

inline WaitAndRead(peer) {
  WaitFor(peer, epoch[_pid]);
#ifdef OUTBOXES
  assert(OUTBOX(peer, epoch[_pid]) == epoch[_pid]);
#endif
  assert(HAS_WRITTEN(peer))
}

active [WORKERS] proctype Worker() {
  byte peer, point;
  do
#ifndef POINTS
  :: Produce();
     WakeAfterPublish(_pid);
     for (peer : 0 .. WORKERS - 1) {
       if
       :: peer != _pid -> WaitAndRead(peer)
       :: else
       fi
     }
#else
  :: for (point : 1 .. POINTS) {
       Produce();
       for (peer : 0 .. WORKERS - 1) {
         if
         :: peer != _pid -> WakeAfterPublish(_pid); WaitAndRead(peer)
         :: true
         fi
       }
     }
#ifndef FAULT_FINISH_WITHOUT_WAKING
     WakeAfterPublish(_pid);
#endif
     atomic { /* worker_team.pml has this in full. */
       finished = finished | ME;
       if
       :: finished == (1 << WORKERS) - 1 -> finished = 0
       :: else -> !(finished & ME)
       fi
     }
#endif
  od
}

active [WORKERS] proctype StoreBuffer() {
end:
  do
  :: atomic {
       counters[_pid - WORKERS].buffered != MODULUS -> Drain(_pid - WORKERS)
     }
  od
}
