AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Proofscan, a security scanning service that proves what it finds.

Parameters:
  Stage:
    Type: String
    AllowedValues: [dev, staging, prod]
    Default: dev
  AllowedNetworks:
    Type: String
    Default: ""
  Ownership:
    Type: String
    AllowedValues: [always, public]
    Default: always
  QuotaFree: {Type: Number, MinValue: 0, Default: 5}
  QuotaPro: {Type: Number, MinValue: 0, Default: 100}
  QuotaEnterprise: {Type: Number, MinValue: 0, Default: 1000}

Globals:
  Function:
    Runtime: python3.13
    Architectures: [arm64]
    Handler: app.handler
    MemorySize: 1024
    Environment:
      Variables:
        PROOFSCAN_STAGE: !Ref Stage
        PROOFSCAN_ALLOWED_NETWORKS: !Ref AllowedNetworks
        PROOFSCAN_OWNERSHIP: !Ref Ownership
        PROOFSCAN_QUOTA_FREE: !Ref QuotaFree
        PROOFSCAN_QUOTA_PRO: !Ref QuotaPro
        PROOFSCAN_QUOTA_ENTERPRISE: !Ref QuotaEnterprise
        PROOFSCAN_PUBLIC_URL_PARAMETER: !Sub /${AWS::StackName}/public-url
        PROOFSCAN_MAIN_TABLE: !Ref MainTable
        PROOFSCAN_AUTH_TABLE: !Ref AuthTable
        PROOFSCAN_EVENTS_TABLE: !Ref EventsTable
        PROOFSCAN_BUCKET: !Ref Bucket
        PROOFSCAN_DATA_KEY_ID: !GetAtt DataKey.Arn
        PROOFSCAN_SIGNING_SECRET_ID: !Ref SigningSecret
        PROOFSCAN_ORIGIN_SECRET_ID: !Ref OriginSecret
        PROOFSCAN_OUTBOX_QUEUE_URL: !Ref OutboxQueue
        PROOFSCAN_DELIVERY_QUEUE_URL: !Ref DeliveryQueue
        PROOFSCAN_SCAN_MACHINE_ARN: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-scan
        PROOFSCAN_MONITOR_MACHINE_ARN: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-monitor

Resources:
  Api:
    Type: AWS::Serverless::Api
    Properties:
      StageName: !Ref Stage
      EndpointConfiguration: {Type: REGIONAL}

  ApiFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/api
      Timeout: 29
      Events:
        Root: {Type: Api, Properties: {RestApiId: !Ref Api, Method: any, Path: /}}
        Rest: {Type: Api, Properties: {RestApiId: !Ref Api, Method: any, Path: "/{proxy+}"}}

  StreamFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/stream
      Timeout: 870
      Events:
        ScanStream:
          Type: Api
          Properties: {RestApiId: !Ref Api, Method: post, Path: /api/v1/pentest/scan-stream, ResponseTransferMode: RESPONSE_STREAM, TimeoutInMillis: 900000}
        CiGate:
          Type: Api
          Properties: {RestApiId: !Ref Api, Method: post, Path: /api/v1/webhook/scan, ResponseTransferMode: RESPONSE_STREAM, TimeoutInMillis: 900000}
        ScanEvents:
          Type: Api
          Properties: {RestApiId: !Ref Api, Method: get, Path: "/api/v1/security/scans/{scan_id}/events", ResponseTransferMode: RESPONSE_STREAM, TimeoutInMillis: 900000}

  ScanFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/scan
      Timeout: 300

  MonitorFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/monitor
      Timeout: 300

  DispatchFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/dispatch
      Timeout: 60
      Events:
        Outbox:
          Type: SQS
          Properties:
            Queue: !GetAtt OutboxQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 10}

  DeliverFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/deliver
      Timeout: 30
      Events:
        Deliveries:
          Type: SQS
          Properties:
            Queue: !GetAtt DeliveryQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 50}

  ScheduleFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/schedule
      Timeout: 120
      Events:
        EveryMinute:
          Type: Schedule
          Properties: {Schedule: rate(1 minute)}
        ExecutionBroke:
          Type: EventBridgeRule
          Properties:
            Pattern:
              source: [aws.states]
              detail-type: [Step Functions Execution Status Change]
              detail:
                status: [FAILED, TIMED_OUT, ABORTED]
                stateMachineArn: [!Ref ScanMachine, !Ref MonitorMachine]

  ScanMachine:
    Type: AWS::Serverless::StateMachine
    Properties:
      Name: !Sub ${AWS::StackName}-scan
      DefinitionUri: statemachines/scan.asl.json
      DefinitionSubstitutions: {ScanFunctionArn: !GetAtt ScanFunction.Arn}
      Policies: [{LambdaInvokePolicy: {FunctionName: !Ref ScanFunction}}]

  MonitorMachine:
    Type: AWS::Serverless::StateMachine
    Properties:
      Name: !Sub ${AWS::StackName}-monitor
      DefinitionUri: statemachines/monitor.asl.json
      DefinitionSubstitutions: {MonitorFunctionArn: !GetAtt MonitorFunction.Arn}
      Policies: [{LambdaInvokePolicy: {FunctionName: !Ref MonitorFunction}}]

  MainTable:
    Type: AWS::DynamoDB::Table
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
        - {AttributeName: gsi1pk, AttributeType: S}
        - {AttributeName: gsi1sk, AttributeType: S}
        - {AttributeName: gsi2pk, AttributeType: S}
        - {AttributeName: gsi2sk, AttributeType: S}
      KeySchema: [{AttributeName: pk, KeyType: HASH}, {AttributeName: sk, KeyType: RANGE}]
      GlobalSecondaryIndexes:
        - IndexName: gsi1
          KeySchema: [{AttributeName: gsi1pk, KeyType: HASH}, {AttributeName: gsi1sk, KeyType: RANGE}]
          Projection: {ProjectionType: ALL}
        - IndexName: gsi2
          KeySchema: [{AttributeName: gsi2pk, KeyType: HASH}, {AttributeName: gsi2sk, KeyType: RANGE}]
          Projection: {ProjectionType: ALL}
      TimeToLiveSpecification: {AttributeName: ttl, Enabled: true}

  AuthTable:
    Type: AWS::DynamoDB::Table
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{AttributeName: pk, AttributeType: S}, {AttributeName: sk, AttributeType: S}]
      KeySchema: [{AttributeName: pk, KeyType: HASH}, {AttributeName: sk, KeyType: RANGE}]
      TimeToLiveSpecification: {AttributeName: ttl, Enabled: true}

  EventsTable:
    Type: AWS::DynamoDB::Table
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{AttributeName: pk, AttributeType: S}, {AttributeName: sk, AttributeType: S}]
      KeySchema: [{AttributeName: pk, KeyType: HASH}, {AttributeName: sk, KeyType: RANGE}]
      TimeToLiveSpecification: {AttributeName: ttl, Enabled: true}

  Bucket:
    Type: AWS::S3::Bucket
    Properties:
      LifecycleConfiguration:
        Rules:
          - {Id: checkpoints, Status: Enabled, Prefix: checkpoints/, ExpirationInDays: 7}
          - {Id: exports, Status: Enabled, Prefix: exports/, ExpirationInDays: 1}

  DataKey:
    Type: AWS::KMS::Key
    Properties:
      EnableKeyRotation: true

  SigningSecret:
    Type: AWS::SecretsManager::Secret
    Properties:
      GenerateSecretString: {PasswordLength: 64, ExcludePunctuation: true}

  OriginSecret:
    Type: AWS::SecretsManager::Secret
    Properties:
      GenerateSecretString: {PasswordLength: 48, ExcludePunctuation: true}

  OutboxQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 360
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 50}

  DeliveryQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 360
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 50}

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600
