/* Prints that of the first GPU, such as 90, or nothing. It asks the driver, as there is no file in
 * /dev that every system has. The build runs it before it has anything else. */
#include <dlfcn.h>
#include <stdio.h>

enum { MAJOR = 75, MINOR = 76 };

int main(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver)
        return 0;
    int (*start)(unsigned) = (int (*)(unsigned))dlsym(driver, "cuInit");
    int (*ask)(int *, int, int) = (int (*)(int *, int, int))dlsym(driver, "cuDeviceGetAttribute");
    int major = 0;
    int minor = 0;
    if (start && ask && !start(0) && !ask(&major, MAJOR, 0) && !ask(&minor, MINOR, 0))
        printf("%d\n", 10 * major + minor);
    return 0;
}
