/* placement: where the launcher put each rank. */
#include "common/job.h"
#include "common/memory.h"
#include "common/options.h"
#include "placement/locate.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const rule_names[RULE_COUNT + 1] = { "own-cores", "one-socket",
                                                        "core-per-thread", "near-device" };

static const char summary[] = "Reports each rank's host, sockets, cores and device.";

static void print_place(int rank, const Place *place)
{
    printf("rank %d: host %s, sockets %s, cores %s, device ", rank, place->host,
           set_text(&place->sockets).text, set_text(&place->cores).text);
    if (place->device < 0)
        puts("none");
    else if (!place->device_name[0])
        printf("%d (unknown to hwloc)\n", place->device);
    else
        printf("%d (%s, sockets %s)\n", place->device, place->device_name,
               set_text(&place->device_sockets).text);
}

static void report_places(Job *job, const Place *mine, unsigned rules)
{
    if (mine->device >= 0)
        report_saw("device", "%d%s%s", mine->device, mine->device_name[0] ? " " : "",
                   mine->device_name);
    Place *places = NEW(Place, job->size);
    MPI_CHECK(MPI_Allgather, mine, (int)sizeof *mine, MPI_BYTE, places, (int)sizeof *mine, MPI_BYTE,
              MPI_COMM_WORLD);
    Problem nowhere = { 0 };
    for (int rank = 0; rank < job->size; rank++) {
        if (job->rank == 0)
            print_place(rank, &places[rank]);
        if (set_count(&places[rank].cores) == 0)
            problem_set(&nowhere, STATUS_FAIL, "rank %d is bound to no core that hwloc knows",
                        rank);
    }
    /* Otherwise a run whose rules were all skipped would pass on this alone. */
    if (!rules || nowhere.status != STATUS_PASS)
        job_record(job, "located", &nowhere);
    for (Rule rule = 0; rule < RULE_COUNT; rule++) {
        if (rules >> rule & 1) {
            Problem problem = places_judge(rule, places, job->size);
            job_record(job, rule_names[rule], &problem);
        }
    }
    free(places);
}

int main(int argc, char **argv)
{
    Place place = { .threads = 1, .device = -1 };
    unsigned rules = 0;
    Option device = option_device(&place.device);
    device.help = "The device, from 0. Default: $RANKGRID_DEVICE, or none.";
    const Option options[] = {
        { "require", NULL, "Fails unless every rank is placed by these rules.", .subset = &rules,
          .choices = rule_names },
        option_threads(&place.threads),
        device,
    };
    Problem stop = { 0 };
    if (!options_parse(&(Usage){ summary, options, COUNT_OF(options) }, argc, argv, &stop))
        return problem_print(&stop);
    Job job = job_start(NULL);
    if (gethostname(place.host, sizeof place.host - 1) != 0)
        report_fatal("gethostname failed");
    place_locate(&place, &stop);
    if (job_agree(&job, &stop))
        report_places(&job, &place, rules);
    else
        job_record(&job, "located", &stop);
    return job_finish(&job, &stop);
}
