NVCC ?= nvcc

app: main.o device_link.o libhelper.a
	$(NVCC) -nodlink main.o device_link.o -L. -lhelper -o $@

# The fault: -lhelper belongs here too.
device_link.o: main.o libhelper.a
	$(NVCC) -dlink main.o -L. -o $@

libhelper.a: helper.o
	$(AR) rcs $@ $^

%.o: %.cu
	$(NVCC) -dc $< -o $@
