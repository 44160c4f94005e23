/* A job's report is that of its last stage. In a study it also lists those of all stages, which wait in
 * memory as text until then. */
#include "app/report/report.h"
#include "app/run/job.h"

static void write_members(Json *json, const Job *job, const StageReport *report, int64_t steps_before) {
    const char *const *paths = job->outputs.paths;
    const StageInfo *stage = &report->outcome->model->stage;
    Outcome outcome = *report->outcome;
    outcome.steps_before = steps_before;
    report_verdict(json, report->verdict, "fail");
    if (stage->number > 0) {
        json_open_row(json, "stage", '{');
        json_integer(json, "number", stage->number);
        json_string(json, "name", stage->name);
        json_string(json, "task", report->add_members ? "minimize" : "run");
        json_close(json, '}');
    }
    if (report->has_files) {
        json_open_row(json, "files", '{');
        json_string(json, "trajectory", paths[OUTPUT_TRAJECTORY]);
        json_string(json, "fields", paths[OUTPUT_FIELDS]);
        json_string(json, "log", paths[OUTPUT_LOG]);
        json_string(json, "checkpoint", report->checkpoint);
        json_close(json, '}');
    }
    if (report->add_members)
        report->add_members(json, report->context);
    report_outcome(json, &outcome, report->has_result);
}

void job_report(Job *job, const StageReport *report, const Ending *ending, Error *error) {
    const char *path = job->outputs.paths[OUTPUT_REPORT];
    if (!path || job->comm->rank != 0)
        return;
    if (ending) {
        Json *list = json_draft_list(&job->stage_reports);
        json_open(list, NULL, '{');
        write_members(list, job, report, 0);
        json_close(list, '}');
        if (!ending->is_last && !report->outcome->stopped_by && report->verdict->status == STATUS_OK)
            return;
    }
    Json json;
    if (!json_create(&json, path, error))
        return;
    json_open(&json, NULL, '{');
    write_members(&json, job, report, ending ? ending->steps_before : 0);
    if (ending)
        json_add_list(&json, "stages", &job->stage_reports);
    json_close(&json, '}');
    json_commit(&json, path, error);
}
