# rankgrid.yaml sets MPI, MPICC, THREAD_MPI, OPENCL and NVCC.
CFLAGS += -g -O1
LDLIBS += -lpthread
objects = pairs.o

ifneq ($(MPI),none)
CC = $(MPICC)
CPPFLAGS += -DWITH_MPI
endif
ifeq ($(THREAD_MPI),on)
CPPFLAGS += -DWITH_THREAD_MPI
endif

ifneq ($(NVCC),)
CPPFLAGS += -DWITH_DEVICE
objects += device_cuda.o
LINK = $(NVCC)
else ifneq ($(OPENCL),none)
CPPFLAGS += -DWITH_DEVICE
objects += device_opencl.o
LDLIBS += -lOpenCL
endif
LINK ?= $(CC)

pairs: $(objects)
	$(LINK) -o $@ $^ $(LDLIBS)

%.o: %.cu
	$(NVCC) -c -o $@ $<
