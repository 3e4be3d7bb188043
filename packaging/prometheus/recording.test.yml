# Run with `promtool test rules`.
rule_files: [recording.rules.yml]
tests:
  - name: a host's figures are weighted by busy time, and an idle CPU has no clock
    interval: 1m
    # The nominal clock is 2000 MHz. CPU 0 is always busy at 4000, CPU 1 half the time at 1000.
    input_series:
      - {series: 'corebusy_cpu_observed_seconds_total{instance="a",cpu="0"}', values: 0+60x10}
      - {series: 'corebusy_cpu_observed_seconds_total{instance="a",cpu="1"}', values: 0+60x10}
      - {series: 'corebusy_cpu_observed_seconds_total{instance="a",cpu="2"}', values: 0+60x10}
      - {series: 'corebusy_cpu_busy_seconds_total{instance="a",cpu="0"}', values: 0+60x10}
      - {series: 'corebusy_cpu_busy_seconds_total{instance="a",cpu="1"}', values: 0+30x10}
      - {series: 'corebusy_cpu_busy_seconds_total{instance="a",cpu="2"}', values: 1+0x10}
      - {series: 'corebusy_cpu_cycles_total{instance="a",cpu="0"}', values: 0+240e9x10}
      - {series: 'corebusy_cpu_cycles_total{instance="a",cpu="1"}', values: 0+30e9x10}
      - {series: 'corebusy_cpu_cycles_total{instance="a",cpu="2"}', values: 2e9+0x10}
      - {series: 'corebusy_cpu_clocked_seconds_total{instance="a",cpu="0"}', values: 0+60x10}
      - {series: 'corebusy_cpu_clocked_seconds_total{instance="a",cpu="1"}', values: 0+30x10}
      - {series: 'corebusy_cpu_clocked_seconds_total{instance="a",cpu="2"}', values: 1+0x10}
      - {series: 'corebusy_cpu_nominal_seconds_total{instance="a",cpu="0"}', values: 0+120x10}
      - {series: 'corebusy_cpu_nominal_seconds_total{instance="a",cpu="1"}', values: 0+15x10}
      - {series: 'corebusy_cpu_nominal_seconds_total{instance="a",cpu="2"}', values: 1+0x10}
      - {series: 'corebusy_cpu_rated_seconds_total{instance="a",cpu="0"}', values: 0+60x10}
      - {series: 'corebusy_cpu_rated_seconds_total{instance="a",cpu="1"}', values: 0+30x10}
      - {series: 'corebusy_cpu_rated_seconds_total{instance="a",cpu="2"}', values: 1+0x10}
    promql_expr_test:
      - expr: round(cpu:corebusy_freq_mhz:rate5m)
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="a",cpu="0"}', value: 4000}
          - {labels: '{instance="a",cpu="1"}', value: 1000}
      - expr: round(cpu:corebusy_cpu_percent:rate5m)
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="a",cpu="0"}', value: 100}
          - {labels: '{instance="a",cpu="1"}', value: 50}
          - {labels: '{instance="a",cpu="2"}', value: 0}
      - expr: round(cpu:corebusy_core_busy_percent:rate5m)
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="a",cpu="0"}', value: 200}
          - {labels: '{instance="a",cpu="1"}', value: 50}
      - expr: round(instance:corebusy_freq_mhz:rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{instance="a"}', value: 3000}]
      - expr: round(instance:corebusy_cpu_percent:rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{instance="a"}', value: 50}]
      - expr: round(instance:corebusy_core_busy_percent:rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{instance="a"}', value: 150}]

  - name: a cgroup on two CPUs, whose clock is known for half of its time
    interval: 1m
    input_series:
      - {series: 'corebusy_cgroup_busy_seconds_total{cgroup="/db"}', values: 0+120x10}
      - {series: 'corebusy_cgroup_cycles_total{cgroup="/db"}', values: 0+180e9x10}
      - {series: 'corebusy_cgroup_clocked_seconds_total{cgroup="/db"}', values: 0+60x10}
      - {series: 'corebusy_cgroup_nominal_seconds_total{cgroup="/db"}', values: 0+90x10}
      - {series: 'corebusy_cgroup_rated_seconds_total{cgroup="/db"}', values: 0+60x10}
    promql_expr_test:
      - expr: round(cgroup:corebusy_freq_mhz:rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{cgroup="/db"}', value: 3000}]
      - expr: round(cgroup:corebusy_cpu_percent:rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{cgroup="/db"}', value: 200}]
      - expr: round(cgroup:corebusy_core_busy_percent:rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{cgroup="/db"}', value: 150}]

  - name: a restart leaves a figure right, and a frozen textfile gives none
    interval: 1m
    input_series:
      - {series: 'corebusy_cpu_observed_seconds_total{instance="restarted"}', values: 0+60x7 20+60x2}
      - {series: 'corebusy_cpu_busy_seconds_total{instance="restarted"}', values: 0+15x7 5+15x2}
      - {series: 'corebusy_cpu_observed_seconds_total{instance="frozen"}', values: 60+0x10}
      - {series: 'corebusy_cpu_busy_seconds_total{instance="frozen"}', values: 15+0x10}
    promql_expr_test:
      - expr: round(instance:corebusy_cpu_percent:rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{instance="restarted"}', value: 25}]
