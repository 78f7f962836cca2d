# For promtool test rules. A series has a value a minute, and each fault shows by minute 13.
rule_files: [../../../../docs/deploy/alerts.yml]
tests:
  - name: none fires for old errors, clients' mistakes, a restart or one bad scrape
    interval: 1m
    input_series:
      - {series: 'likelock_errors_total{code="rate_limited"}', values: 0+100x40}
      - {series: 'likelock_errors_total{code="shutting_down"}', values: 0+1x40}
      - {series: 'up{job="likelock"}', values: 1x9 0 1x30}
      - {series: 'likelock_errors_total{code="store_unavailable"}', values: 3x40}
      - {series: 'likelock_errors_total{code="outcome_unknown"}', values: 3x40}
      - {series: 'likelock_errors_total{code="internal"}', values: 3x40}
      - {series: 'likelock_redis_up', values: 1x9 0 1x30}
      - {series: 'likelock_postgres_rewinds_total{data="targets"}', values: 3x40}
      - {series: 'likelock_flush_age_seconds', values: 1x40}
      - {series: 'likelock_errors_total{code="lock_timeout"}', values: 3x40}
      - {series: 'likelock_errors_total{code="overloaded"}', values: 3x40}
      - {series: 'likelock_connections_dropped_total{limit="connections"}', values: 7x9 0x30}
      - {series: 'likelock_postgres_pool_wait_seconds_total{pool="lists"}', values: 0+5x40}
      - {series: 'likelock_event_streams', values: 5000x40}
      - {series: 'likelock_replica_up', values: 1x9 0 1x30}
      - {series: 'likelock_webhook_lag_seconds{receiver="one"}', values: 2x40}
      - {series: 'likelock_webhook_gone{receiver="one"}', values: 0x40}
      - {series: 'likelock_webhook_changes_lost_total{receiver="one"}', values: 3x40}
      - {series: 'likelock_scores_lag_seconds', values: 1x40}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[33m])', eval_time: 39m, exp_samples: []}

  - interval: 1m
    input_series:
      - {series: 'up{job="likelock"}', values: 1x9 0x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", alertname!="LikelockMetricsAbsent"})
        eval_time: 13m
        exp_samples: [{labels: '{alertname="LikelockServerDown"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'likelock_errors_total{code="store_unavailable"}', values: 0x9 1x30}
      - {series: 'likelock_errors_total{code="outcome_unknown"}', values: 0x9 1x30}
      - {series: 'likelock_errors_total{code="internal"}', values: 0x9 1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", alertname!="LikelockMetricsAbsent"})
        eval_time: 13m
        exp_samples: [{labels: '{alertname="LikelockStoreFailing"}', value: 3}]

  - interval: 1m
    input_series:
      - {series: 'likelock_redis_up', values: 1x9 0x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", alertname!="LikelockMetricsAbsent"})
        eval_time: 13m
        exp_samples: [{labels: '{alertname="LikelockRedisDown"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'likelock_postgres_rewinds_total{data="targets"}', values: 0x9 1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", alertname!="LikelockMetricsAbsent"})
        eval_time: 13m
        exp_samples: [{labels: '{alertname="LikelockPostgresRewound"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'likelock_flush_age_seconds', values: 1x9 60+60x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", alertname!="LikelockMetricsAbsent"})
        eval_time: 13m
        exp_samples: [{labels: '{alertname="LikelockFlushBehind"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'likelock_errors_total{code="lock_timeout"}', values: 0x9 1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", alertname!="LikelockMetricsAbsent"})
        eval_time: 13m
        exp_samples: [{labels: '{alertname="LikelockLockTimeouts"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'likelock_errors_total{code="overloaded"}', values: 0x9 1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", alertname!="LikelockMetricsAbsent"})
        eval_time: 13m
        exp_samples: [{labels: '{alertname="LikelockOverloaded"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'likelock_connections_dropped_total{limit="connections"}', values: 0x9 1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", alertname!="LikelockMetricsAbsent"})
        eval_time: 13m
        exp_samples: [{labels: '{alertname="LikelockConnectionsDropped"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'likelock_postgres_pool_wait_seconds_total{pool="lists"}', values: 0x7 300+300x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", alertname!="LikelockMetricsAbsent"})
        eval_time: 13m
        exp_samples: [{labels: '{alertname="LikelockPoolFull"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'likelock_event_streams', values: 5000x9 9000x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", alertname!="LikelockMetricsAbsent"})
        eval_time: 13m
        exp_samples: [{labels: '{alertname="LikelockStreamsNearLimit"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'likelock_replica_up', values: 1x9 0x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", alertname!="LikelockMetricsAbsent"})
        eval_time: 13m
        exp_samples: [{labels: '{alertname="LikelockReplicaUnused"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'likelock_webhook_lag_seconds{receiver="one"}', values: 2x5 60+60x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", alertname!="LikelockMetricsAbsent"})
        eval_time: 13m
        exp_samples: [{labels: '{alertname="LikelockWebhookBehind"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'likelock_webhook_gone{receiver="one"}', values: 0x9 1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", alertname!="LikelockMetricsAbsent"})
        eval_time: 13m
        exp_samples: [{labels: '{alertname="LikelockWebhookGone"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'likelock_webhook_changes_lost_total{receiver="one"}', values: 0x9 1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", alertname!="LikelockMetricsAbsent"})
        eval_time: 13m
        exp_samples: [{labels: '{alertname="LikelockWebhookLostChanges"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'likelock_scores_lag_seconds', values: 1x9 60+60x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", alertname!="LikelockMetricsAbsent"})
        eval_time: 13m
        exp_samples: [{labels: '{alertname="LikelockRankingsBehind"}', value: 1}]

  - name: an event before the first scrape
    interval: 1m
    input_series:
      - {series: 'likelock_flush_age_seconds', values: 1x40}
      - {series: 'likelock_postgres_rewinds_total{data="mode"}', values: _x10 1x30}
      - {series: 'likelock_errors_total{code="internal"}', values: _x10 1x30}
      - {series: 'likelock_errors_total{code="lock_timeout"}', values: _x10 1x30}
      - {series: 'likelock_errors_total{code="overloaded"}', values: _x10 1x30}
      - {series: 'likelock_connections_dropped_total{limit="connections"}', values: _x10 1x30}
      - {series: 'likelock_webhook_changes_lost_total{receiver="one"}', values: _x10 1x30}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 13m, exp_samples: [{labels: '{}', value: 6}]}

  - interval: 1m
    input_series:
      - {series: 'likelock_flush_age_seconds', values: 1x9 stale}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 13m
        exp_samples: [{labels: '{alertname="LikelockMetricsAbsent"}', value: 1}]
