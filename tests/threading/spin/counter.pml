/* `Counter` of sparse_matmul/internal/wait.h, with the futex under it. Each
 * statement is one atomic access of the real code. The including model defines
 * COUNTERS and MODULUS, a power of two that stands for 2^64.
 *
 * Spin interleaves sequentially, as the real accesses are ordered, but for the
 * release store in `Publish`. That one gets a store buffer here.
 *
 * A macro named FAULT_... breaks a protocol, to show that the check can fail.
 */

#define WRAP(x) ((x) & (MODULUS - 1))
#define ME (1 << _pid)

typedef Counter {
  byte value;
  byte sleepers;
  /* In place of `wakeups_`: the threads whose copy of it is still current. */
  byte current;
  byte asleep; /* The threads in the kernel's queue. */
  byte buffered = MODULUS; /* A published value that is not yet visible. */
}
Counter counters[COUNTERS];

#ifdef FAULT_UNSIGNED_COMPARISON
#define REACHED(c, target) (counters[c].value >= WRAP(target))
#else
#define REACHED(c, target) (WRAP(counters[c].value - (target)) < MODULUS / 2)
#endif

inline Add(c, amount, result) {
  atomic {
    counters[c].value = WRAP(counters[c].value + amount);
    result = counters[c].value
  }
}

inline WakeSleepers(c) {
  counters[c].current = 0; /* wakeups_.fetch_add(1) */
  counters[c].asleep = 0   /* WakeAll */
}

inline Wake(c) {
  if
  :: counters[c].sleepers != 0 -> WakeSleepers(c)
  :: else
  fi
}

inline Publish(c, new_value) { counters[c].buffered = new_value }

/* The CPU does this whenever it likes. */
inline Drain(c) {
  atomic {
    if
    :: counters[c].buffered != MODULUS ->
       counters[c].value = counters[c].buffered;
       counters[c].buffered = MODULUS
    :: else
    fi
  }
}

inline WakeAfterPublish(c) {
#ifndef FAULT_PLAIN_LOAD_AFTER_PUBLISH
  Drain(c); /* As a read-modify-write does. */
#endif
  Wake(c)
}

/* A spin that succeeds is a first check that was made later. */
inline WaitFor(c, target) {
  if
  :: REACHED(c, target)
  :: else ->
     counters[c].sleepers++;
     do
     ::
#ifndef FAULT_CHECK_BEFORE_READING_WAKEUPS
        counters[c].current = counters[c].current | ME;
#endif
        if
        :: REACHED(c, target) -> break
        :: else
        fi;
#ifdef FAULT_CHECK_BEFORE_READING_WAKEUPS
        counters[c].current = counters[c].current | ME;
#endif
        atomic { /* SleepWhileEqual, which may return early. */
          if
          :: counters[c].current & ME ->
             counters[c].asleep = counters[c].asleep | ME
          :: true
          fi;
          counters[c].current = counters[c].current & ~ME;
          !(counters[c].asleep & ME)
        }
     od;
     atomic {
       counters[c].sleepers--;
       counters[c].current = counters[c].current & ~ME
     }
  fi
}
