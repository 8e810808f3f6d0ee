# Alert rules for Prometheus. docs/guide/operations.md says what to do about each.
groups:
  - name: shoal-cluster
    rules:
      - alert: ShoalCoordinatorDown
        expr: up{job="shoal-coordinator"} == 0 or absent(up{job="shoal-coordinator"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The coordinator does not answer Prometheus.

      - alert: ShoalCoordinatorRestarting
        expr: changes(process_start_time_seconds{job="shoal-coordinator"}[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: The coordinator has restarted {{ $value }} times in 30 minutes.

      - alert: ShoalWorkersLost
        expr: increase(shoal_events_total{kind="worker_lost"}[15m]) > 2.5
        labels: {severity: warning}
        annotations:
          summary: Workers have been lost at least three times in 15 minutes.

      - alert: ShoalWorkerDisconnected
        expr: shoal_device_connected == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Worker {{ $labels.worker }} runs, and has no coordinator.

      - alert: ShoalWorkerSetAside
        expr: max_over_time(shoal_worker_set_aside[2m]) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Worker {{ $labels.worker }} is kept from jobs.

      - alert: ShoalStraggler
        expr: shoal_worker_lag_seconds > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Worker {{ $labels.worker }} takes {{ $value | humanizeDuration }} longer each step than its peers.

      - alert: ShoalWorkerMemoryHigh
        expr: shoal_worker_memory_used_bytes / shoal_worker_memory_limit_bytes > 0.95
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Worker {{ $labels.worker }} uses {{ $value | humanizePercentage }} of its memory.

      - alert: ShoalWrongBits
        expr: increase(shoal_events_total{kind=~"wrong_bits|copy_damaged"}[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: A worker has computed or kept wrong bits ({{ $labels.kind }}).

  - name: shoal-jobs
    rules:
      - alert: ShoalJobFailed
        expr: increase(shoal_events_total{kind="job_failed"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A job has failed.

      - alert: ShoalJobNotRunning
        expr: sum without (state) (shoal_job_state{state!="running"})
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: Job {{ $labels.job_name }} has not run for three minutes.

      - alert: ShoalJobStalled
        expr: shoal_job_stalled_seconds > 600
        labels: {severity: critical}
        annotations:
          summary: The workers of job {{ $labels.job_name }} have completed nothing for {{ $value | humanizeDuration }}.

      - alert: ShoalJobKeepsRecovering
        expr: increase(shoal_job_recoveries_total[15m]) > 4.5
        labels: {severity: warning}
        annotations:
          summary: Job {{ $labels.job_name }} has recovered at least five times in 15 minutes.

      - alert: ShoalJobLacksCopies
        expr: shoal_job_missing_copies > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The state of job {{ $labels.job_name }} is in fewer failure domains than it asked for.

      - alert: ShoalCheckpointsFail
        expr: shoal_job_checkpoint_age_seconds and shoal_job_failed_checkpoints > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Job {{ $labels.job_name }} cannot save checkpoints, and has had no good one for {{ $value | humanizeDuration }}.

      - alert: ShoalJobSlowedDown
        expr: >-
          quantile_over_time(0.5, shoal_job_step_seconds[10m])
          > 1.5 * quantile_over_time(0.5, shoal_job_step_seconds[2h] offset 10m)
        for: 5m
        labels: {severity: info}
        annotations:
          summary: A step of job {{ $labels.job_name }} takes {{ $value | humanizeDuration }}, over 1.5 times its usual.

      - alert: ShoalJobStarved
        expr: sum without (part) (shoal_job_step_part_seconds{part=~"input|idle"}) / shoal_job_step_seconds > 0.5
        for: 15m
        labels: {severity: info}
        annotations:
          summary: The workers of job {{ $labels.job_name }} wait for its client {{ $value | humanizePercentage }} of the time.

      - alert: ShoalLossNotFinite
        # Only NaN and the infinities are not zero when taken from themselves.
        expr: shoal_job_loss - shoal_job_loss != 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The loss of job {{ $labels.job_name }} is not a finite number.
