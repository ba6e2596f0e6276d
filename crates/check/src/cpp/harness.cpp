// Linked beside every program, so that the program's own text needs no header from pcr.
// It writes a secret and the driver's result to "<program>.proof" once the driver has finished.

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#ifdef __APPLE__
#define PCR_ENTRY pcr_main
#define PCR_DRIVER main
#else
#define PCR_ENTRY __wrap_main
#define PCR_DRIVER __real_main
#endif

static char proof_path[4096];
static pid_t driver_process;

extern "C" int pcr_finished(int status) {
    if (getpid() == driver_process) {
        dprintf(open(proof_path, O_WRONLY | O_CREAT | O_TRUNC, 0600), "%s %d", PCR_SECRET, status);
    }
    return status;
}

extern "C" int PCR_DRIVER(int argc, char** argv, char** environment);

extern "C" int PCR_ENTRY(int argc, char** argv, char** environment) {
    snprintf(proof_path, sizeof proof_path, "%s.proof", argv[0]);
    driver_process = getpid();
    return pcr_finished(PCR_DRIVER(argc, argv, environment));
}
