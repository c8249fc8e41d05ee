# contrib/fuzz builds each NAME_fuzz.c, so a new target needs no line here. It may have first inputs
# in seeds/NAME. A target for the client includes the sources that it tests, as "client/cli/origin.c".
EXTRA_DIST += tests/fuzz contrib/fuzz
FUZZ_INCLUDES = -I$(srcdir)

SUFFIXES = .fuzzer
.c.fuzzer:
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && \
	$(COMPILE) $(FUZZ_INCLUDES) -fsanitize=fuzzer $(LDFLAGS) -o $@ $< $(LDADD) $(HTTP_LIBS) $(LIBS)
