# Run with `promtool test rules`.
rule_files: [recording.rules.yml, alerts.rules.yml]
group_eval_order: [corebusy-figures, corebusy-alerts]
tests:
  - name: CPU 0 is slow and busy, CPU 1 slow and nearly idle, CPU 2 fast and busy
    interval: 1m
    input_series:
      - {series: 'corebusy_cpu_observed_seconds_total{instance="a",cpu="0"}', values: 0+60x20}
      - {series: 'corebusy_cpu_busy_seconds_total{instance="a",cpu="0"}', values: 0+60x20}
      - {series: 'corebusy_cpu_rated_seconds_total{instance="a",cpu="0"}', values: 0+60x20}
      - {series: 'corebusy_cpu_nominal_seconds_total{instance="a",cpu="0"}', values: 0+30x20}
      - {series: 'corebusy_cpu_observed_seconds_total{instance="a",cpu="1"}', values: 0+60x20}
      - {series: 'corebusy_cpu_busy_seconds_total{instance="a",cpu="1"}', values: 0+6x20}
      - {series: 'corebusy_cpu_rated_seconds_total{instance="a",cpu="1"}', values: 0+6x20}
      - {series: 'corebusy_cpu_nominal_seconds_total{instance="a",cpu="1"}', values: 0+3x20}
      - {series: 'corebusy_cpu_observed_seconds_total{instance="a",cpu="2"}', values: 0+60x20}
      - {series: 'corebusy_cpu_busy_seconds_total{instance="a",cpu="2"}', values: 0+60x20}
      - {series: 'corebusy_cpu_rated_seconds_total{instance="a",cpu="2"}', values: 0+60x20}
      - {series: 'corebusy_cpu_nominal_seconds_total{instance="a",cpu="2"}', values: 0+60x20}
    alert_rule_test:
      - {alertname: CorebusySlowClock, eval_time: 10m, exp_alerts: []}
      - alertname: CorebusySlowClock
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: a, cpu: "0", severity: warning}
            exp_annotations: {summary: CPU 0 of a is busy at 50% of its nominal speed}

  - name: CPU 0 has slow NMIs, CPU 1 very many, CPU 2 those of a usual profiler
    interval: 1m
    input_series:
      - {series: 'corebusy_cpu_observed_seconds_total{instance="a",cpu="0"}', values: 0+60x10}
      - {series: 'corebusy_cpu_nmi_seconds_total{instance="a",cpu="0"}', values: 0+12x10}
      - {series: 'corebusy_cpu_nmis_total{instance="a",cpu="0"}', values: 0+6000x10}
      - {series: 'corebusy_cpu_observed_seconds_total{instance="a",cpu="1"}', values: 0+60x10}
      - {series: 'corebusy_cpu_nmi_seconds_total{instance="a",cpu="1"}', values: 0+1x10}
      - {series: 'corebusy_cpu_nmis_total{instance="a",cpu="1"}', values: 0+3000000x10}
      - {series: 'corebusy_cpu_observed_seconds_total{instance="a",cpu="2"}', values: 0+60x10}
      - {series: 'corebusy_cpu_nmi_seconds_total{instance="a",cpu="2"}', values: 0+1x10}
      - {series: 'corebusy_cpu_nmis_total{instance="a",cpu="2"}', values: 0+240000x10}
    alert_rule_test:
      - {alertname: CorebusyNmiStorm, eval_time: 4m, exp_alerts: []}
      - alertname: CorebusyNmiStorm
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: a, cpu: "0", severity: warning}
            exp_annotations: {summary: NMIs flood CPU 0 of a; `corebusy nmi` names the handler}
          - exp_labels: {instance: a, cpu: "1", severity: warning}
            exp_annotations: {summary: NMIs flood CPU 1 of a; `corebusy nmi` names the handler}

  - name: one loss fires, and later clears
    interval: 1m
    input_series:
      - {series: 'corebusy_lost_total{instance="a",kind="keys"}', values: 0+0x4 3+0x25}
      - {series: 'corebusy_lost_total{instance="a",kind="reads"}', values: 0+0x30}
    alert_rule_test:
      - {alertname: CorebusyLostData, eval_time: 4m, exp_alerts: []}
      - alertname: CorebusyLostData
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: a, kind: keys, severity: warning}
            exp_annotations: {summary: corebusy on a lost keys in the last 15 minutes}
      - {alertname: CorebusyLostData, eval_time: 25m, exp_alerts: []}

  - name: the writer on a stops after two minutes
    interval: 1m
    input_series:
      - {series: 'corebusy_last_success_timestamp_seconds{instance="a"}', values: 0 60 120+0x8}
      - {series: 'corebusy_last_success_timestamp_seconds{instance="b"}', values: 0+60x10}
    alert_rule_test:
      - {alertname: CorebusyStale, eval_time: 6m, exp_alerts: []}
      - alertname: CorebusyStale
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: corebusy's figures from a are 8m 0s old}

  - name: /a is busy and throttled, /b nearly idle; the tasks of a wait much, those of b little
    interval: 1m
    input_series:
      - {series: 'corebusy_cgroup_wanted_seconds_total{instance="a",cgroup="/a"}', values: 0+60x20}
      - {series: 'corebusy_cgroup_busy_seconds_total{instance="a",cgroup="/a"}', values: 0+30x20}
      - {series: 'corebusy_cgroup_throttled_seconds_total{instance="a",cgroup="/a"}', values: 0+30x20}
      - {series: 'corebusy_cgroup_wanted_seconds_total{instance="a",cgroup="/b"}', values: 0+2x20}
      - {series: 'corebusy_cgroup_busy_seconds_total{instance="a",cgroup="/b"}', values: 0+1x20}
      - {series: 'corebusy_cgroup_throttled_seconds_total{instance="a",cgroup="/b"}', values: 0+1x20}
      - {series: 'corebusy_cpu_wanted_seconds_total{instance="a",cpu="0"}', values: 0+120x20}
      - {series: 'corebusy_cpu_wait_seconds_total{instance="a",cpu="0"}', values: 0+60x20}
      - {series: 'corebusy_cpu_wanted_seconds_total{instance="b",cpu="0"}', values: 0+60x20}
      - {series: 'corebusy_cpu_wait_seconds_total{instance="b",cpu="0"}', values: 0+3x20}
    alert_rule_test:
      - alertname: CorebusyThrottled
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: a, cgroup: /a, severity: warning}
            exp_annotations: {summary: /a on a loses 50% of the CPU time that it wants to a quota}
      - alertname: CorebusyWaiting
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: >-
                Tasks on a wait for 50% of the CPU time that they want; `corebusy why` says behind whom
