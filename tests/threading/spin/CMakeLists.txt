# sparse_matmul_spin(MODEL VERDICT MACRO...) passes if Spin's report matches
# VERDICT.
function(sparse_matmul_spin model verdict)
  string(JOIN "." name spin ${model} ${ARGN})
  list(TRANSFORM ARGN PREPEND -D)
  add_test(NAME ${name} COMMAND ./check.sh ${model}.pml ${ARGN}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES
    PASS_REGULAR_EXPRESSION "${verdict}" LABELS spin)
  if(verdict STREQUAL sound)
    set_tests_properties(${name} PROPERTIES
      FAIL_REGULAR_EXPRESSION "Search not completed")
  endif()
endfunction()

set(sound "errors: 0")
set(deadlock "pan:1: invalid end state")
set(early_read "pan:1: assertion violated")

sparse_matmul_spin(spin_barrier "${sound}" THREADS=3)
sparse_matmul_spin(epoch_lock "${sound}" WORKERS=3)
sparse_matmul_spin(epoch_lock "${sound}" WORKERS=2 POINTS=3)
sparse_matmul_spin(epoch_lock "${sound}" WORKERS=2 OUTBOXES=2)
sparse_matmul_spin(producer_consumer "${sound}"
  THREADS=2 PRODUCERS=2 CONSUMERS=2)
sparse_matmul_spin(producer_consumer "${sound}"
  THREADS=3 PRODUCERS=2 CONSUMERS=1)
sparse_matmul_spin(producer_consumer "${sound}"
  THREADS=3 PRODUCERS=1 CONSUMERS=2)
sparse_matmul_spin(worker_team "${sound}" HELPERS=2)
sparse_matmul_spin(worker_pool "${sound}" SEATS=1 BORROWERS=2)
sparse_matmul_spin(worker_pool "${sound}" SEATS=2 BORROWERS=1 RUNS=3)

sparse_matmul_spin(spin_barrier "${deadlock}"
  THREADS=2 FAULT_CHECK_BEFORE_READING_WAKEUPS)
sparse_matmul_spin(spin_barrier "${early_read}"
  THREADS=3 FAULT_DIVIDE_BY_THREADS)
sparse_matmul_spin(epoch_lock "${early_read}"
  WORKERS=2 FAULT_UNSIGNED_COMPARISON)
sparse_matmul_spin(epoch_lock "${early_read}" WORKERS=2 OUTBOXES=1)
sparse_matmul_spin(epoch_lock "${deadlock}"
  WORKERS=2 FAULT_PLAIN_LOAD_AFTER_PUBLISH)
sparse_matmul_spin(epoch_lock "${deadlock}"
  WORKERS=2 POINTS=2 FAULT_FINISH_WITHOUT_WAKING)
sparse_matmul_spin(producer_consumer "${early_read}"
  THREADS=3 PRODUCERS=2 CONSUMERS=1 FAULT_COUNT_CALLS)
sparse_matmul_spin(worker_team "${early_read}"
  HELPERS=1 FAULT_START_BEFORE_STOPPING)
sparse_matmul_spin(worker_pool "${deadlock}"
  SEATS=1 BORROWERS=1 FAULT_GIVE_BACK_WITHOUT_DISMISSING)
