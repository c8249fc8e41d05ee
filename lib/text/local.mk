lib_libfleetprof_a_SOURCES += \
	lib/text/denylist.c lib/text/denylist.h \
	lib/text/rule.h \
	lib/text/rule_index.c lib/text/rule_index.h \
	lib/text/rules.c lib/text/rules.h \
	lib/text/rules_resolve.c \
	lib/text/syntax.c lib/text/syntax.h \
	lib/text/text_write.c lib/text/text_write.h
