# Prometheus alerting rules. They expect a scrape job named "fleetprof".
groups:
  - name: fleetprof
    rules:
      - alert: FleetprofDown
        expr: up{job="fleetprof"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, or refuses the scraper's token"

      - alert: FleetprofFailing
        expr: increase(fleetprof_requests_total{outcome=~"storage|corrupt|no_memory|no_space"}[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Requests fail with {{ $labels.outcome }}; see 'fleetprof status'"

      - alert: FleetprofDiskFilling
        expr: predict_linear(fleetprof_disk_free_bytes[6h], 2 * 86400) < fleetprof_disk_reserve_bytes
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "At this rate, uploads will be refused for lack of space within two days"

      - alert: FleetprofRefusingUploads
        expr: >
          sum without (outcome) (rate(fleetprof_uploads_total{outcome!="ok"}[15m]))
          / sum without (outcome) (rate(fleetprof_uploads_total[15m])) > 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of uploads are refused"

      - alert: FleetprofNoUploads
        expr: increase(fleetprof_uploads_total{outcome="ok"}[1d]) == 0 and ignoring (outcome) fleetprof_devices > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "No upload was stored for a day"

      - alert: FleetprofSlowAcknowledgements
        expr: histogram_quantile(0.99, rate(fleetprof_upload_ack_seconds_bucket[10m])) > 2.5
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The slowest 1% of uploads wait {{ $value | humanizeDuration }} or more"

      - alert: FleetprofJournalBacklog
        expr: fleetprof_journal_bytes > 1e9
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Folding does not keep up with uploads"

      - alert: FleetprofJobFailed
        expr: fleetprof_job_last_outcome{outcome="failed", name!="manual"} == 1
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.name }} failed for build {{ $labels.build }}"

      - alert: FleetprofJobHeld
        expr: fleetprof_job_held == 1
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.name }} is held for build {{ $labels.build }}; see 'fleetprof attention'"

      # With very many jobs, the two above see only some of them.
      - alert: FleetprofMoreJobsInTrouble
        expr: fleetprof_jobs_left_out{state=~"held|failed"} > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} more jobs are {{ $labels.state }}; see 'fleetprof jobs --{{ $labels.state }}'"

      - alert: FleetprofScheduleStuck
        expr: fleetprof_schedule_failed == 1 or fleetprof_schedule_overdue == 1
        labels: {severity: warning}
        annotations:
          summary: "The scheduled job {{ $labels.name }} does not run; see 'fleetprof attention'"

      - alert: FleetprofRetentionStopped
        expr: fleetprof_retention_stopped == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Retention would remove a large share of the data; see 'fleetprof attention'"

      - alert: FleetprofReloadFailed
        expr: fleetprof_reload_failed == 1
        labels: {severity: warning}
        annotations:
          summary: "The last reload was refused, so the old settings still apply"

      - alert: FleetprofCertificateExpiring
        expr: fleetprof_certificate_expiry_time_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate has {{ $value | humanizeDuration }} left"
