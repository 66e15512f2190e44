# find_package(mdhcc) offers mdhcc_enable(TARGET [--mdh-OPTION...]), which compiles one target's C sources with mdhcc.
# The project's own C compiler is the host.

get_filename_component(MDHCC_EXECUTABLE "${CMAKE_CURRENT_LIST_DIR}/../../bin/mdhcc" ABSOLUTE CACHE)
mark_as_advanced(MDHCC_EXECUTABLE)

function(mdhcc_enable target)
  if(NOT CMAKE_GENERATOR MATCHES "Make|Ninja")
    message(FATAL_ERROR "mdhcc_enable needs a Makefile or Ninja generator")
  endif()
  get_property(launcher TARGET ${target} PROPERTY C_COMPILER_LAUNCHER)
  list(REMOVE_ITEM launcher "${MDHCC_EXECUTABLE}")
  set_property(TARGET ${target} PROPERTY C_COMPILER_LAUNCHER "${MDHCC_EXECUTABLE}" ${ARGN} ${launcher})

  # As properties, since target_link_libraries would have to match the signature that the project uses.
  set(threads "-Wl,--push-state,--as-needed,-lgomp,--pop-state")
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES "${threads}")
  get_property(type TARGET ${target} PROPERTY TYPE)
  if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
    string(REPLACE "," "$<COMMA>" threads "${threads}")
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES "$<LINK_ONLY:${threads}>")
  endif()
endfunction()
