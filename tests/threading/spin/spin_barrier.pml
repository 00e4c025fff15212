/* `SpinBarrier`: THREADS threads write, meet and read, for ever. */

#define STRIDE (THREADS > 2 -> 4 : 2)
#define COUNTERS 1
#define MODULUS 16
#include "counter.pml"

byte written[THREADS]; /* How often, modulo 4. */

inline barrier() {
  Add(0, 1, arrivals);
#ifdef FAULT_DIVIDE_BY_THREADS
#define ROUND THREADS
#else
#define ROUND STRIDE
  if
  :: THREADS != STRIDE && arrivals % STRIDE == 1 ->
     Add(0, STRIDE - THREADS, arrivals)
  :: else
  fi;
#endif
  if
  :: arrivals % ROUND == 0 -> Wake(0)
  :: else -> WaitFor(0, arrivals - arrivals % ROUND + ROUND)
  fi
}

active [THREADS] proctype Thread() {
  byte arrivals, peer;
  do
  :: written[_pid] = (written[_pid] + 1) & 3;
     barrier();
     atomic {
       for (peer : 0 .. THREADS - 1) {
         assert(((written[peer] - written[_pid]) & 3) <= 1)
       }
       arrivals = 0
     }
  od
}
