# Installs BUILD_DIR elsewhere and moves the result to PREFIX, so that a path
# recorded on installation leads nowhere, and no earlier file can stand in for a
# missing one.

file(REMOVE_RECURSE "${PREFIX}" "${PREFIX}.first")
execute_process(
  COMMAND "${CMAKE_COMMAND}" --install "${BUILD_DIR}" --prefix "${PREFIX}.first"
  COMMAND_ERROR_IS_FATAL ANY)
file(RENAME "${PREFIX}.first" "${PREFIX}")
