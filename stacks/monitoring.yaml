AWSTemplateFormatVersion: "2010-09-09"
Description: Alarms and the dashboard. docs/operations.md says what to do about each alarm.

Parameters:
  Service: {Type: String}
  Stage: {Type: String}
  AlarmTopicArn: {Type: String}
  ScanMachineArn: {Type: String}
  MonitorMachineArn: {Type: String}
  ScheduleFunction: {Type: String}
  StreamFunction: {Type: String}
  OutboxQueue: {Type: String}
  DeliveryQueue: {Type: String}
  DeadLetterQueue: {Type: String}
  LogGroup: {Type: String}

Conditions:
  OwnTopic: !Equals [!Ref AlarmTopicArn, ""]

Resources:
  Topic:
    Type: AWS::SNS::Topic
    Condition: OwnTopic

  ServerErrors:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Service}-server-errors
      AlarmDescription: The API is answering with 5xx.
      Namespace: AWS/ApiGateway
      MetricName: 5XXError
      Dimensions: [{Name: ApiName, Value: !Ref Service}]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!If [OwnTopic, !Ref Topic, !Ref AlarmTopicArn]]

  FailedScanExecutions:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Service}-failed-scan-executions
      AlarmDescription: A scan's execution failed.
      Namespace: AWS/States
      MetricName: ExecutionsFailed
      Dimensions: [{Name: StateMachineArn, Value: !Ref ScanMachineArn}]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!If [OwnTopic, !Ref Topic, !Ref AlarmTopicArn]]

  FailedMonitorExecutions:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Service}-failed-monitor-executions
      AlarmDescription: A monitor's execution failed.
      Namespace: AWS/States
      MetricName: ExecutionsFailed
      Dimensions: [{Name: StateMachineArn, Value: !Ref MonitorMachineArn}]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!If [OwnTopic, !Ref Topic, !Ref AlarmTopicArn]]

  OverdueScans:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Service}-overdue-scans
      AlarmDescription: A scan outlived its execution or its deadline.
      Namespace: Proofscan
      MetricName: OverdueScans
      Dimensions: [{Name: service, Value: proofscan}, {Name: stage, Value: !Ref Stage}]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!If [OwnTopic, !Ref Topic, !Ref AlarmTopicArn]]

  DeadLetters:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Service}-dead-letters
      AlarmDescription: An event or a delivery could not be processed.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !Ref DeadLetterQueue}]
      Statistic: Maximum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!If [OwnTopic, !Ref Topic, !Ref AlarmTopicArn]]

  ScheduleFailing:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Service}-schedule-failing
      AlarmDescription: The job that starts due work and rescues lost work is failing or not running.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref ScheduleFunction}]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 2
      EvaluationPeriods: 2
      TreatMissingData: breaching
      AlarmActions: [!If [OwnTopic, !Ref Topic, !Ref AlarmTopicArn]]

  StreamsThrottled:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Service}-streams-throttled
      AlarmDescription: Lambda has no room for another live scan or CI Gate call.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref StreamFunction}]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!If [OwnTopic, !Ref Topic, !Ref AlarmTopicArn]]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName: !Sub ${Service}-${AWS::Region}
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "alarm", "width": 24, "height": 3, "properties": {"title": "Alarms", "alarms": [
            "${ServerErrors.Arn}", "${FailedScanExecutions.Arn}", "${FailedMonitorExecutions.Arn}",
            "${OverdueScans.Arn}", "${DeadLetters.Arn}", "${ScheduleFailing.Arn}", "${StreamsThrottled.Arn}"]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Scans", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
            ["Proofscan", "ScansStarted", "service", "proofscan", "stage", "${Stage}"],
            ["Proofscan", "ScansFinished", "service", "proofscan", "stage", "${Stage}"],
            ["Proofscan", "ScansFailed", "service", "proofscan", "stage", "${Stage}"],
            ["Proofscan", "OverdueScans", "service", "proofscan", "stage", "${Stage}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Requests", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
            ["AWS/ApiGateway", "Count", "ApiName", "${Service}"],
            ["AWS/ApiGateway", "4XXError", "ApiName", "${Service}"],
            ["AWS/ApiGateway", "5XXError", "ApiName", "${Service}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Scan duration, 95th percentile", "region": "${AWS::Region}", "stat": "p95", "period": 300, "metrics": [
            ["AWS/States", "ExecutionTime", "StateMachineArn", "${ScanMachineArn}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Lambda concurrency: account and streams", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
            ["AWS/Lambda", "ConcurrentExecutions"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${StreamFunction}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Webhook calls", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
            ["Proofscan", "DeliverySucceeded", "service", "proofscan", "stage", "${Stage}"],
            ["Proofscan", "DeliveryAttemptFailed", "service", "proofscan", "stage", "${Stage}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Waiting messages", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${OutboxQueue}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeliveryQueue}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadLetterQueue}"]]}},
          {"type": "log", "width": 24, "height": 8, "properties": {"title": "Errors", "region": "${AWS::Region}",
            "query": "SOURCE '${LogGroup}' | filter level = 'ERROR' | fields @timestamp, message, error, request_id, org_id, scan_id | sort @timestamp desc | limit 50"}}
        ]}

Outputs:
  AlarmTopicArn: {Value: !If [OwnTopic, !Ref Topic, !Ref AlarmTopicArn]}
