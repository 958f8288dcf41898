# Runs with no cloud, after `npm run bundle`. The provider checks even made-up values, so they have the right forms.
mock_provider "google" {
  mock_data "google_project" {
    defaults = { number = "123456789012" }
  }

  mock_data "google_storage_bucket_objects" {
    defaults = { bucket_objects = [] }
  }

  mock_resource "google_service_account" {
    defaults = {
      name   = "projects/example-home/serviceAccounts/account@example-home.iam.gserviceaccount.com"
      email  = "account@example-home.iam.gserviceaccount.com"
      member = "serviceAccount:account@example-home.iam.gserviceaccount.com"
    }
  }

  mock_resource "google_project_iam_custom_role" {
    defaults = { name = "projects/example-home/roles/chipwatch_append" }
  }

  mock_resource "google_cloudfunctions2_function" {
    defaults = { service_config = { uri = "https://function.example.com" } }
  }
}

variables {
  project          = "example-home"
  iam_wait_seconds = 0
}

run "defaults" {
  assert {
    condition     = toset([for grant in google_project_iam_member.scanned : grant.project]) == toset(["example-home"])
    error_message = "With nothing named, the home project is scanned."
  }

  assert {
    condition     = !anytrue([for grant in google_project_iam_member.scanned : contains(["roles/browser", "roles/gkehub.gatewayReader"], grant.role)])
    error_message = "Roles for folders and the gateway are granted only when those are used."
  }

  assert {
    condition     = google_cloud_scheduler_job.schedule["plan"].schedule == "0 */1 * * *"
    error_message = "Scans are hourly."
  }

  assert {
    condition     = alltrue([for table in google_bigquery_table.table : table.deletion_protection]) && !google_storage_bucket.state.force_destroy
    error_message = "Data is protected from destroy."
  }

  assert {
    condition     = alltrue([for view in google_bigquery_table.view : !view.view[0].use_legacy_sql && !strcontains(view.view[0].query, "__PROJECT__")])
    error_message = "Views are GoogleSQL, on this project's tables."
  }
}

run "a_whole_organization" {
  variables {
    projects           = ["example-ml"]
    folders            = ["111"]
    organizations      = ["222"]
    connect_gateway    = true
    fleet_projects     = ["example-fleet"]
    scan_every_minutes = 30
    settings           = "# Ours\nscan:\n  window: 3d\nthresholds:\n  busy: 40\n"
    alert_secrets      = { CHIPWATCH_SLACK_WEBHOOK_URL = "chipwatch-slack" }
    source_secrets     = { CHIPWATCH_PROMETHEUS_TOKEN = "chipwatch-prometheus" }
    mail_to            = ["finops@example.com"]
    operator_emails    = ["platform@example.com"]
    readers            = ["group:finops@example.com"]
    retention_days     = { samples = 14 }
    max_bytes_billed   = 1000000000
    memory             = "8Gi"
  }

  assert {
    condition     = toset(keys(google_project_iam_member.fleet_host)) == toset([for pair in setproduct(["collect-nodes", "plan"], ["browser", "gkehub.gatewayReader"]) : "example-fleet ${pair[0]} roles/${pair[1]}"])
    error_message = "Only the functions that list Pods may use the fleet's gateway."
  }

  assert {
    condition     = local.deployed_settings.scan.every == "30m" && local.settings_text == var.settings
    error_message = "The written settings are kept, and agree with the schedule."
  }

  assert {
    condition     = google_bigquery_table.table["metric_samples"].time_partitioning[0].expiration_ms == 14 * 86400000
    error_message = "Samples expire as set."
  }

  assert {
    condition     = google_monitoring_alert_policy.scans_stopped.conditions[0].condition_absent[0].duration == "5400s"
    error_message = "The alert waits for three periods."
  }

  assert {
    condition     = [for key, grant in google_secret_manager_secret_iam_member.accessor : key if grant.secret_id == "chipwatch-slack"] == ["notify chipwatch-slack"]
    error_message = "Only the notifier can read the webhook."
  }
}

run "settings_alone" {
  command = plan

  variables {
    settings     = <<-YAML
      projects: [example-ml]
      folders: [folders/111, 123456789012]
      scan: { every: 1h 60m }
      retention: { samples: Forever, results: 1100d }
      alerts: { receivers: { ops: { email: ops@example.com, weeklyDigest: off } } }
    YAML
    start_paused = true
  }

  assert {
    condition     = google_cloudfunctions2_function.function["notify"].service_config[0].environment_variables.CHIPWATCH_SETTINGS == var.settings
    error_message = "The settings reach the functions as written."
  }

  assert {
    condition = jsonencode(local.deployed_settings) == jsonencode({
      projects  = ["example-ml"], folders = ["111", "123456789012"], organizations = []
      scan      = { every = "120m" }
      retention = { samples = "forever", results = "${1100 * 86400}s" }
    })
    error_message = "The settings say what to scan, how often, and for how long to keep it."
  }

  assert {
    condition     = google_cloud_scheduler_job.schedule["plan"].schedule == "0 */2 * * *" && google_bigquery_table.table["ledger_entries"].time_partitioning[0].expiration_ms == 1100 * 86400000
    error_message = "The schedule and the tables follow the settings."
  }
}

run "a_variable_against_the_settings" {
  command = plan

  variables {
    settings       = "{ projects: [one], retention: { results: 1100d }, scan: { every: 45m } }"
    projects       = ["two"]
    retention_days = { results = 400 }
  }

  expect_failures = [data.google_project.home]
}

run "an_older_release" {
  command = plan

  override_data {
    target = data.google_storage_bucket_objects.columns
    values = {
      bucket_objects = [{ name = "columns/9999", content_type = "", media_link = "", self_link = "", storage_class = "" }]
    }
  }

  expect_failures = [google_storage_bucket_object.columns]
}

run "a_name_that_is_too_long" {
  command = plan

  variables {
    name = "chipwatch-prod"
  }

  expect_failures = [var.name]
}

run "a_period_that_cron_cannot_keep" {
  command = plan

  variables {
    scan_every_minutes = 45
  }

  expect_failures = [var.scan_every_minutes]
}

run "a_billing_export" {
  command = plan

  variables {
    settings = "billing:\n  table: example-finance.billing.gcp_billing_export_resource_v1_X\n"
  }

  assert {
    condition = [
      for name, grant in google_bigquery_table_iam_member.billing_export : "${name} ${grant.project} ${grant.dataset_id} ${grant.table_id}"
    ] == ["read-billing example-finance billing gcp_billing_export_resource_v1_X"]
    error_message = "One function may read the export's table."
  }
}
