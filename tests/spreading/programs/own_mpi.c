#include <mpi.h>
#include <stdio.h>

int main(void)
{
    int rank;
    long sum = 0, total;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#pragma mdh ( +:sum )
    for (int i = 0; i < 1000; ++i)
        sum += i * (rank + 1);
    MPI_Reduce(&sum, &total, 1, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%ld\n", total);
    return MPI_Finalize();
}
