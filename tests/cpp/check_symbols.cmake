# The linker keeps one copy of an inline function. If a kernel object offered a copy of a shared one,
# code for any processor could end up calling AVX-512 instructions.

execute_process(COMMAND "${NM}" --extern-only --defined-only ${OBJECTS}
  OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "_Z[A-Za-z0-9_]+" symbols "${listing}")
if(NOT symbols)
  message(FATAL_ERROR "nm listed no symbol:\n${listing}")
endif()
string(LENGTH "${ISA}" length)
list(FILTER symbols EXCLUDE REGEX "10bayesleaps7kernels${length}${ISA}")
if(symbols)
  message(FATAL_ERROR "The ${ISA} kernels export symbols outside their namespace: ${symbols}")
endif()
