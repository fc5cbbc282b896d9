# Joins the viewer's files into viewer.html, so that building needs no Node. The modules share one
# scope there: each must come after those it imports, and their top-level names must differ.
set(viewer_modules dom format data metrics state scale camera panel layout readout maps chart tables events
  loops traffic code cost changes region source addresses ray details snapshot controls main)

function(dvrprof_read_viewer variable name)
  set(path "${CMAKE_CURRENT_SOURCE_DIR}/views/viewer/${name}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
  file(READ "${path}" text)
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

set(script "")
foreach(module IN LISTS viewer_modules)
  dvrprof_read_viewer(text ${module}.js)
  string(REGEX REPLACE "\nimport [^;]*;" "" text "\n${text}")
  string(REPLACE "\nexport " "\n" text "${text}")
  string(APPEND script "${text}")
endforeach()
dvrprof_read_viewer(style style.css)
dvrprof_read_viewer(page index.html)
string(CONFIGURE "${page}" page @ONLY)
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/viewer.html" "${page}")
