# These need recording.rules.yml.
groups:
  - name: corebusy-alerts
    rules:
      # A lightly loaded CPU is slowed on purpose, so only a busy one counts.
      - alert: CorebusySlowClock
        expr: >-
          cpu:corebusy_core_busy_percent:rate5m < 80 and cpu:corebusy_cpu_percent:rate5m > 50
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            CPU {{ $labels.cpu }} of {{ $labels.instance }} is busy at
            {{ $value | printf "%.0f" }}% of its nominal speed

      # Many short NMIs cost more than their handlers' time shows, so their rate counts too.
      - alert: CorebusyNmiStorm
        expr: >-
          cpu:corebusy_nmi_percent:rate5m > 10 or rate(corebusy_cpu_nmis_total[5m]) > 20000
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            NMIs flood CPU {{ $labels.cpu }} of {{ $labels.instance }};
            `corebusy nmi` names the handler

      - alert: CorebusyThrottled
        expr: >-
          cgroup:corebusy_throttled_percent:rate5m > 25 and cgroup:corebusy_cpu_percent:rate5m > 5
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.cgroup }} on {{ $labels.instance }} loses
            {{ $value | printf "%.0f" }}% of the CPU time that it wants to a quota

      - alert: CorebusyWaiting
        expr: >-
          instance:corebusy_waiting_percent:rate5m > 25
          and sum without (cpu) (rate(corebusy_cpu_wanted_seconds_total[5m])) > 0.5
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            Tasks on {{ $labels.instance }} wait for {{ $value | printf "%.0f" }}% of the CPU time
            that they want; `corebusy why` says behind whom

      - alert: CorebusyLostData
        expr: >-
          increase(corebusy_lost_total[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: >-
            corebusy on {{ $labels.instance }} lost {{ $labels.kind }} in the last 15 minutes

      # node_exporter goes on serving a textfile whose writer is gone.
      - alert: CorebusyStale
        expr: >-
          time() - corebusy_last_success_timestamp_seconds > 300
        labels:
          severity: warning
        annotations:
          summary: >-
            corebusy's figures from {{ $labels.instance }} are {{ $value | humanizeDuration }} old
