// Linked beside every program, so that the program's own text needs no header from pcr.
// It writes a secret and the driver's result to "<program>.proof" once the driver has finished.

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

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

#ifdef __cplusplus
extern "C" {
#endif

static char proof_path[4096];
static pid_t driver_process;

int pcr_finished(int status) {
    if (getpid() == driver_process) {
        dprintf(open(proof_path, O_WRONLY | O_CREAT | O_TRUNC, 0600), "pcr-secret-goes-here %d", status);
    }
    return status;
}

int PCR_DRIVER(int argc, char** argv, char** environment);

int PCR_ENTRY(int argc, char** argv, char** environment) {
    snprintf(proof_path, sizeof proof_path, "%s.proof", argv[0]);
    driver_process = getpid();
    return pcr_finished(PCR_DRIVER(argc, argv, environment));
}

#ifdef __cplusplus
}
#endif
