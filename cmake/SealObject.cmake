# Leaves only smm_* global in OBJECT, with the programs NM and OBJCOPY.

execute_process(COMMAND "${NM}" "${OBJECT}" OUTPUT_VARIABLE symbols
  COMMAND_ERROR_IS_FATAL ANY)
# A unique symbol must be weak to become local. Cord's are missing on purpose.
string(REGEX MATCHALL " u [^\n]+| U _Z[^\n]*4absl[^\n]*Cord[^\n]*" weak "${symbols}")
list(TRANSFORM weak REPLACE "^ . " --weaken-symbol=)
execute_process(COMMAND "${OBJCOPY}" --remove-section=.group ${weak} "${OBJECT}"
  COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND "${OBJCOPY}" --wildcard --keep-global-symbol=smm_* "${OBJECT}"
  COMMAND_ERROR_IS_FATAL ANY)
