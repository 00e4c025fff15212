/* `WorkerTeam` with HELPERS threads beside its caller, who runs it any number
 * of times and then destroys it.
 */

#define STARTED 0
#define FINISHED 1
#define COUNTERS 2
#define MODULUS 8
#include "counter.pml"

bool stopping;
byte input, outputs[HELPERS]; /* The run to which each belongs. */
byte running = HELPERS;

active [HELPERS] proctype Serve() {
  byte next = 1;
  do
  :: WaitFor(STARTED, next);
     if
     :: stopping -> break
     :: else
     fi;
     assert(input == next);
     outputs[_pid] = next;
     Add(FINISHED, 1, _);
     Wake(FINISHED);
     next = WRAP(next + 1)
  od;
  running--
}

active proctype Caller() {
  byte started, helper;
  do
  :: input = WRAP(input + 1); /* Run */
     Add(STARTED, 1, started);
     Wake(STARTED);
     WaitFor(FINISHED, started * HELPERS);
     atomic {
       for (helper : 0 .. HELPERS - 1) { assert(outputs[helper] == input) }
       skip
     }
  :: break
  od;
  /* ~WorkerTeam */
#ifdef FAULT_START_BEFORE_STOPPING
  Add(STARTED, 1, started);
  stopping = true;
#else
  stopping = true;
  Add(STARTED, 1, started);
#endif
  Wake(STARTED);
  running == 0 /* join */
}
