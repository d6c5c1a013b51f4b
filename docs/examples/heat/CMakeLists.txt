cmake_minimum_required(VERSION 3.15)
project(heat C)

find_package(MPI REQUIRED)
add_executable(heat heat.c)
target_link_libraries(heat MPI::MPI_C)

enable_testing()
foreach(task solve profile checkpoint)
  add_test(NAME ${task}
           COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:heat> ${task})
endforeach()
