/* The functions of the routes. route.h says what they are given, and routes.c where they run. */
#ifndef FLEETPROF_HTTP_HANDLERS_H
#define FLEETPROF_HTTP_HANDLERS_H

#include "http/route.h"

/* api_builds.c */
route_handler api_add_jars, api_add_mapping, api_remove_jar, api_remove_build, api_remove_device;

/* api_results.c */
route_handler api_merge, api_result, api_result_file, api_release;

/* api_history.c */
route_handler api_list_results, api_result_detail, api_pin, api_unpin;

/* api_lists.c */
route_handler api_list_builds, api_list_devices, api_list_refusals, api_activity, api_list_jobs;

/* api_attention.c */
route_handler api_attention;

/* api_questions.c */
route_handler api_what_if, api_tree, api_search, api_why, api_packages, api_convergence;
route_handler api_coverage, api_export, api_diff, api_unmatched, api_device_profile;

/* api_admin.c */
route_handler api_add_token, api_list_tokens, api_revoke_token;
route_handler api_put_file, api_list_files, api_remove_file, api_audit;

/* api_status.c */
route_handler api_status, api_health, api_readiness;

/* api_top.c */
route_handler api_top;

/* api_web.c */
route_handler api_web_page, api_web_file, api_whoami;

/* api_metrics.c */
route_handler api_metrics;

#endif
