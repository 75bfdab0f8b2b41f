groups:
  - name: radiofix
    rules:
      - alert: RadiofixNoWorker
        expr: absent(radiofix_connected)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No worker is running, so nothing is located.

      - alert: RadiofixWorkerDown
        expr: up{job="radiofix"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Worker {{ $labels.instance }} does not answer."

      - alert: RadiofixDisconnected
        expr: radiofix_connected == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Worker {{ $labels.instance }} cannot use the {{ $labels.to }}. Run `radiofix doctor`."

      - alert: RadiofixFault
        expr: max by (site, code) (radiofix_findings{severity="fault"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Site {{ $labels.site }} has the fault {{ $labels.code }}. Health and `radiofix doctor` give its cause and fix."

      - alert: RadiofixNoModel
        expr: count by (site) (radiofix_answered_total) unless count by (site) (radiofix_model_info)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Site {{ $labels.site }} has no model. Run `radiofix model push`."

      - alert: RadiofixModelsDiffer
        expr: count by (site, kind) (count by (site, kind, id) (radiofix_model_info)) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Workers of site {{ $labels.site }} use different models. See their logs."

      - alert: RadiofixSiteSilent
        expr: |
          sum by (site) (rate(radiofix_answered_total[10m])) == 0
          and sum by (site) (rate(radiofix_answered_total[10m] offset 15m)) > 1
        labels: {severity: warning}
        annotations:
          summary: "Site {{ $labels.site }} was busy, and has now had no location for 10 minutes."

      - alert: RadiofixDropping
        expr: |
          sum by (site, reason) (rate(radiofix_dropped_total[5m]))
          / on (site) group_left sum by (site) (rate(radiofix_received_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Site {{ $labels.site }} drops {{ $value | humanizePercentage }} of its frames as {{ $labels.reason }}."

      - alert: RadiofixSlow
        expr: histogram_quantile(0.99, sum by (le, instance) (rate(radiofix_latency_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Worker {{ $labels.instance }} takes over half a second to answer. Add workers."

      - alert: RadiofixLosingScans
        expr: |
          sum by (site) (rate(radiofix_sequence_gaps_total[10m]))
          / sum by (site) (rate(radiofix_received_total[10m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Scans of site {{ $labels.site }} go missing on the way. Check its network and broker."

      - alert: RadiofixSurveyOutOfDate
        expr: |
          sum by (site) (rate(radiofix_unfixed_total[1h]))
          / sum by (site) (rate(radiofix_answered_total[1h]) - rate(radiofix_move_only_total[1h])) > 0.3
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "Many scans of site {{ $labels.site }} fit nowhere. See the dashboard's Health page."

      - alert: RadiofixSurveyNeeded
        expr: max by (site) (radiofix_areas_to_survey) > 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "Parts of site {{ $labels.site }} have lost most of their transmitters. `radiofix doctor` names them."
