/* Makes an MPI program of runtime.c, which is compiled with -Dmain=launch_kernels. Only rank 1 has
 * the input on which kernels go wrong, unless $WAYS has one of these words:
 *   everywhere   all ranks have it
 *   busy         on the failing side, rank 0 is in a kernel until mpirun ends it
 *   untested     each rank only prints whether its result is right. They do so in another order in
 *                each run, as counted in the file $RUNS
 *   seldom       with untested, the order changes only in the third run whose result is right */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { GUILTY_RANK = 1, ABORT_STATUS = 3, REORDERED_RUN = 3 };

int launch_kernels(int argc, char **argv);

static int is(const char *way)
{
    const char *ways = getenv("WAYS");
    return ways && strstr(ways, way);
}

/* mpirun drops what it has not read by the time of an abort. */
static void deliver_output(void)
{
    (void)fflush(stdout);
    for (int unread; ioctl(STDOUT_FILENO, FIONREAD, &unread) == 0 && unread > 0;)
        usleep(1000);
}

static void report(int rank, int failed)
{
    printf("rank %d has the %s result\n", rank, failed ? "wrong" : "right");
    deliver_output();
}

static int count_run(void)
{
    const char *path = getenv("RUNS");
    FILE *runs = path ? fopen(path, "a") : NULL;
    if (!runs)
        abort();
    int count = fputc('.', runs) == EOF ? 0 : (int)ftell(runs);
    (void)fclose(runs);
    return count;
}

static void report_in_turn(int rank, int failed)
{
    int size, first = rank == 0 && !(failed && is("seldom")) ? count_run() : 0;
    if (is("seldom"))
        first = first == REORDERED_RUN;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Bcast(&first, 1, MPI_INT, 0, MPI_COMM_WORLD);
    for (int turn = first; turn < first + size; turn++) {
        if (turn % size == rank)
            report(rank, failed);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0 && is("busy"))
        setenv("BODY", "hangs", 1);
    else if (rank != GUILTY_RANK && !is("everywhere"))
        argv[1] = "^$";
    int failed = launch_kernels(argc, argv);
    (is("untested") ? report_in_turn : report)(rank, failed);
    if (failed && !is("untested"))
        MPI_Abort(MPI_COMM_WORLD, ABORT_STATUS);
    return MPI_Finalize();
}
