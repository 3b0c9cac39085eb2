# cmake -DINPUT=file -DOUTPUT=file.cc -DFUNCTION=name::Space -P Embed.cmake
# Writes a source file that defines `std::string_view FUNCTION()`, which returns the bytes of INPUT.

string(REGEX MATCH "^(.*)::([^:]+)$" _ ${FUNCTION})
file(SIZE ${INPUT} size)
file(READ ${INPUT} hex HEX)
set(space ${CMAKE_MATCH_1})
set(name ${CMAKE_MATCH_2})
string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
file(WRITE ${OUTPUT} "#include <string_view>\nnamespace ${space} {\n"
  "std::string_view ${name}() { return {\"${escaped}\", ${size}}; }\n}\n")
