/* `ProducerConsumer`, for ever. The first PRODUCERS of THREADS threads produce
 * and the last CONSUMERS consume, one or two of each. The program keeps a
 * producer within two rounds of the consumers, as two buffers would.
 */

#define STRIDE 2
#define COUNTERS 2 /* `seated_` of the producers' roster, and the consumers'. */
#define MODULUS 16
#include "counter.pml"

#define NOBODY 255
#define SIZE(r) (r == 0 -> PRODUCERS : CONSUMERS)
#define SEAT(r, index) seats[r * STRIDE + index]
#define SHARE(r, t) (t % STRIDE == SIZE(r) - 1 -> STRIDE - t % STRIDE : 1)

typedef Seat {
  byte thread = NOBODY;
  byte round;
}
Seat seats[2 * STRIDE];
byte tickets[2];

byte written[THREADS], read[THREADS]; /* How often, modulo 8. */
#define LEAD(producer, consumer) ((written[producer] - read[consumer]) & 7)

inline Join(r) {
#ifndef FAULT_COUNT_CALLS
  for (i : 0 .. SIZE(r) - 1) {
    round = SEAT(r, i).round;
    if
    :: SEAT(r, i).thread == _pid -> WaitFor(r, round)
    :: else
    fi
  }
#endif
  atomic {
    ticket = tickets[r];
    tickets[r] = WRAP(ticket + SHARE(r, ticket));
    round = WRAP(ticket - ticket % STRIDE + STRIDE)
  }
  WaitFor(r, round - STRIDE);
  SEAT(r, ticket % STRIDE).thread = _pid;
  SEAT(r, ticket % STRIDE).round = round;
  Add(r, SHARE(r, ticket), ticket);
  if
  :: ticket % STRIDE == 0 -> Wake(r)
  :: else
  fi
}

active [THREADS] proctype Thread() {
  byte i, ticket, round;
  do
  :: if
     :: _pid < PRODUCERS ->
        atomic {
          LEAD(_pid, THREADS - 1) < 2 && LEAD(_pid, THREADS - CONSUMERS) < 2;
          written[_pid] = (written[_pid] + 1) & 7
        }
        Join(0)
     :: else
     fi;
     if
     :: _pid >= THREADS - CONSUMERS ->
        Join(1);
        WaitFor(0, round);
        atomic {
          assert(LEAD(0, _pid) > 0 && LEAD(PRODUCERS - 1, _pid) > 0);
          read[_pid] = (read[_pid] + 1) & 7
        }
     :: else
     fi
  od
}
