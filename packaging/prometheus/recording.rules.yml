# The three figures, each a ratio of summed rates. `> 0` leaves an unknown figure absent, not NaN.
groups:
  - name: corebusy-figures
    rules:
      - record: cpu:corebusy_freq_mhz:rate5m
        expr: >-
          rate(corebusy_cpu_cycles_total[5m])
          / (rate(corebusy_cpu_clocked_seconds_total[5m]) > 0) / 1e6
      - record: cpu:corebusy_cpu_percent:rate5m
        expr: >-
          100 * rate(corebusy_cpu_busy_seconds_total[5m])
          / (rate(corebusy_cpu_observed_seconds_total[5m]) > 0)
      - record: cpu:corebusy_core_busy_percent:rate5m
        expr: >-
          100 * rate(corebusy_cpu_nominal_seconds_total[5m])
          / (rate(corebusy_cpu_rated_seconds_total[5m]) > 0)
      - record: cpu:corebusy_nmi_percent:rate5m
        expr: >-
          100 * rate(corebusy_cpu_nmi_seconds_total[5m])
          / (rate(corebusy_cpu_observed_seconds_total[5m]) > 0)

      - record: instance:corebusy_freq_mhz:rate5m
        expr: >-
          sum without (cpu) (rate(corebusy_cpu_cycles_total[5m]))
          / (sum without (cpu) (rate(corebusy_cpu_clocked_seconds_total[5m])) > 0) / 1e6
      - record: instance:corebusy_cpu_percent:rate5m
        expr: >-
          100 * sum without (cpu) (rate(corebusy_cpu_busy_seconds_total[5m]))
          / (sum without (cpu) (rate(corebusy_cpu_observed_seconds_total[5m])) > 0)
      - record: instance:corebusy_core_busy_percent:rate5m
        expr: >-
          100 * sum without (cpu) (rate(corebusy_cpu_nominal_seconds_total[5m]))
          / (sum without (cpu) (rate(corebusy_cpu_rated_seconds_total[5m])) > 0)

      - record: cgroup:corebusy_freq_mhz:rate5m
        expr: >-
          rate(corebusy_cgroup_cycles_total[5m])
          / (rate(corebusy_cgroup_clocked_seconds_total[5m]) > 0) / 1e6
      # Here 100 is one CPU.
      - record: cgroup:corebusy_cpu_percent:rate5m
        expr: >-
          100 * rate(corebusy_cgroup_busy_seconds_total[5m])
      - record: cgroup:corebusy_core_busy_percent:rate5m
        expr: >-
          100 * rate(corebusy_cgroup_nominal_seconds_total[5m])
          / (rate(corebusy_cgroup_rated_seconds_total[5m]) > 0)

      # Shares of the time that threads wanted.
      - record: instance:corebusy_waiting_percent:rate5m
        expr: >-
          100 * sum without (cpu) (rate(corebusy_cpu_wait_seconds_total[5m]))
          / (sum without (cpu) (rate(corebusy_cpu_wanted_seconds_total[5m])) > 0)
      - record: cgroup:corebusy_waiting_percent:rate5m
        expr: >-
          100 * rate(corebusy_cgroup_wait_seconds_total[5m])
          / (rate(corebusy_cgroup_wanted_seconds_total[5m]) > 0)
      - record: cgroup:corebusy_throttled_percent:rate5m
        expr: >-
          100 * rate(corebusy_cgroup_throttled_seconds_total[5m])
          / (rate(corebusy_cgroup_wanted_seconds_total[5m]) > 0)
