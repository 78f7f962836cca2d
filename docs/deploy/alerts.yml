# Prometheus alert rules for likelock. Name this file under rule_files, and scrape
# each server's --metrics-listen in a job named likelock.
#
# increase() misses an event before a server's first scrape, so each rule on a counter also
# fires for a series that is new and above zero.
groups:
  - name: likelock
    rules:
      - alert: LikelockServerDown
        expr: up{job="likelock"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A server does not answer scrapes.
          look_at: The process, and its log.

      - alert: LikelockMetricsAbsent
        expr: absent(likelock_flush_age_seconds)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Prometheus has no server's metrics, so the other alerts cannot fire.
          look_at: The job's targets, and --metrics-listen.

      - alert: LikelockStoreFailing
        expr: |
          increase(likelock_errors_total{code=~"store_unavailable|outcome_unknown|internal"}[5m]) > 0
          or (likelock_errors_total{code=~"store_unavailable|outcome_unknown|internal"} > 0 unless likelock_errors_total{code=~"store_unavailable|outcome_unknown|internal"} offset 5m)
        labels: {severity: critical}
        annotations:
          summary: Requests fail for a fault of a store or a server.
          look_at: The log.

      - alert: LikelockRedisDown
        expr: likelock_redis_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Searches and buffered writes are refused, and durable writes take no lock.
          look_at: The log; Redis, and its memory. On a Cluster it may be one master.

      - alert: LikelockPostgresRewound
        expr: |
          increase(likelock_postgres_rewinds_total[5m]) > 0
          or (likelock_postgres_rewinds_total > 0 unless likelock_postgres_rewinds_total offset 5m)
        labels: {severity: critical}
        annotations:
          summary: PostgreSQL has lost commits, in a failover or a restore.
          look_at: The log. Repeat recent erasures and deletes.

      # The threshold is --flush-interval plus a minute.
      - alert: LikelockFlushBehind
        expr: likelock_flush_age_seconds > 61
        labels: {severity: warning}
        annotations:
          summary: A loss of Redis would now lose more than usual.
          look_at: PostgreSQL, and the log.

      - alert: LikelockLockTimeouts
        expr: |
          increase(likelock_errors_total{code="lock_timeout"}[5m]) > 0
          or (likelock_errors_total{code="lock_timeout"} > 0 unless likelock_errors_total{code="lock_timeout"} offset 5m)
        labels: {severity: warning}
        annotations:
          summary: Something holds a target for long.
          look_at: pg_stat_activity, and other holders of the lock.

      - alert: LikelockOverloaded
        expr: |
          increase(likelock_errors_total{code="overloaded"}[5m]) > 0
          or (likelock_errors_total{code="overloaded"} > 0 unless likelock_errors_total{code="overloaded"} offset 5m)
        labels: {severity: warning}
        annotations:
          summary: A queue is full.
          look_at: The log, which names the queue.

      - alert: LikelockConnectionsDropped
        expr: |
          increase(likelock_connections_dropped_total[5m]) > 0
          or (likelock_connections_dropped_total > 0 unless likelock_connections_dropped_total offset 5m)
        labels: {severity: warning}
        annotations:
          summary: There is a flood, or the limit of connections is too low.
          look_at: The log, and --max-connections.

      - alert: LikelockPoolFull
        expr: rate(likelock_postgres_pool_wait_seconds_total[2m]) > 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: On average more than one request waits for a connection to PostgreSQL.
          look_at: Slow statements in pg_stat_activity.

      - alert: LikelockStreamsNearLimit
        expr: likelock_event_streams > 8000
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A server has over 8,000 of its 10,000 event streams.
          look_at: Add a server.

      - alert: LikelockReplicaUnused
        expr: likelock_replica_up == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The primary serves the standby's reads too.
          look_at: The log; the standby, and its lag.

      - alert: LikelockWebhookBehind
        expr: likelock_webhook_lag_seconds > 300
        labels: {severity: warning}
        annotations:
          summary: The receiver of a webhook is down or slow.
          look_at: The log, and the receiver.

      - alert: LikelockWebhookGone
        expr: likelock_webhook_gone == 1
        labels: {severity: warning}
        annotations:
          summary: The receiver of a webhook has answered 410, and is no longer called.
          look_at: Run likelock webhook resume before the feed's retention has passed, or remove the URL.

      - alert: LikelockWebhookLostChanges
        expr: |
          increase(likelock_webhook_changes_lost_total[5m]) > 0
          or (likelock_webhook_changes_lost_total > 0 unless likelock_webhook_changes_lost_total offset 5m)
        labels: {severity: critical}
        annotations:
          summary: The receiver of a webhook has missed changes.
          look_at: Copy the published views to it again.

      - alert: LikelockRankingsBehind
        expr: likelock_scores_lag_seconds > 60
        labels: {severity: warning}
        annotations:
          summary: The rankings of targets are out of date.
          look_at: PostgreSQL, and the log.
