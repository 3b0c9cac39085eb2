set(stem ${CMAKE_CURRENT_BINARY_DIR}/generated/toys.pb)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(OUTPUT ${stem}.cc ${stem}.h
  COMMAND ${protoc} -I${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${CMAKE_CURRENT_BINARY_DIR}/generated toys.proto
  DEPENDS toys.proto COMMENT "Generating toys.proto" VERBATIM)
add_custom_target(toy_headers DEPENDS ${stem}.h)
add_library(toy_kinds STATIC ${stem}.cc)
add_dependencies(toy_kinds toy_headers)
add_dependencies(generated_headers toy_headers)
target_link_libraries(toy_kinds PUBLIC protos)
target_include_directories(toy_kinds SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/generated)
