/*
 * Some of glibc's functions load plug-ins, even in a static program. Those are missing in an empty container, and on
 * another distribution they belong to another glibc and can crash. In a static build, the linker's --wrap sends the
 * libraries' calls here instead, where they get the answers of a UTF-8 system that has no plug-ins.
 */
#include <errno.h>
#include <iconv.h>
#include <langinfo.h>
#include <netdb.h>
#include <stddef.h>

__typeof__(iconv_open) no_converter __asm__("__wrap_iconv_open");
__typeof__(nl_langinfo) utf8_langinfo __asm__("__wrap_nl_langinfo");
__typeof__(nl_langinfo) real_langinfo __asm__("__real_nl_langinfo");
__typeof__(getservbyname) no_service_of_name __asm__("__wrap_getservbyname");
__typeof__(getservbyport_r) no_service_of_port __asm__("__wrap_getservbyport_r");

/* For libarchive, which then keeps the UTF-8 names of an archive's members as they are. */
char *utf8_langinfo(nl_item item)
{
	static char utf8[] = "UTF-8";
	return item == CODESET ? utf8 : real_langinfo(item);
}

iconv_t no_converter(const char *to, const char *from)
{
	(void)to, (void)from;
	errno = EINVAL;
	return (iconv_t)-1; /* NOLINT(performance-no-int-to-ptr): POSIX's value for failure */
}

/* For c-ares. libcurl gives it ports as numbers. */
struct servent *no_service_of_name(const char *name, const char *protocol)
{
	(void)name, (void)protocol;
	return NULL;
}

int no_service_of_port(int port, const char *protocol, struct servent *entry, char *buffer, size_t size,
		       struct servent **result)
{
	(void)port, (void)protocol, (void)entry, (void)buffer, (void)size;
	*result = NULL;
	return 0;
}
