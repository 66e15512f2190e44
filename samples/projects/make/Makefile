# Nothing here knows of mdhcc:  make CC=mdhcc && MDH_TRACE=1 ./demo
VPATH = ..
CFLAGS = -O2 -Wall -MMD

demo: main.o blur.o
	$(CC) $(LDFLAGS) $^ -o $@

clean:
	$(RM) demo *.o *.d

.PHONY: clean
-include $(wildcard *.d)
