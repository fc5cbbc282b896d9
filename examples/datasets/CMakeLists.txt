add_library(dvrprof_datasets STATIC bracket.cpp input.cpp mesh.cpp mesh_order.cpp shells.cpp voxel_grid.cpp
  formats/cell_shapes.cpp formats/grid_to_mesh.cpp formats/grid_to_volume.cpp formats/legacy_vtk.cpp
  formats/metaimage.cpp formats/nrrd.cpp formats/numbers.cpp formats/point_table.cpp formats/raw_volume.cpp
  formats/recognise.cpp formats/voxel_data.cpp formats/vtk_grid.cpp formats/vtk_payload.cpp formats/vtk_xml.cpp)
set_target_properties(dvrprof_datasets PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(dvrprof_datasets PUBLIC ..)
target_link_libraries(dvrprof_datasets PUBLIC dvrprof_io)
dvrprof_link(dvrprof_datasets PRIVATE pugixml)
