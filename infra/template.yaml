AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Sika turns payment webhooks into one signed event for each outcome.

# `sika deploy` deploys this template, and puts each function's settings in SSM under /sika/<stack>/v2/.
# docs/platform.md says how to deploy it with other tools.

# The linter splits the empty default of SecurityGroupIds, which the rules exclude whenever it is used.
Metadata: { cfn-lint: { config: { ignore_checks: [W1033] } } }

Parameters:
  AlarmEmail:
    Type: String
    Default: ""
    AllowedPattern: "(.+@.+)?"
    Description: Who gets the alarms, unless AlarmTopicArn is set.
  AlarmTopicArn:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:sns:[^*?]+)?"
    Description: An SNS topic of your own for the alarms, in place of AlarmEmail.
  DestinationArn:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:(sqs|events):[^*?]+)?"
    Description: The queue or bus that the settings send events to. Empty if they go to a URL.
  PermissionsBoundaryArn:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:iam::.+)?"
    Description: A permissions boundary for every role.
  SubnetIds:
    Type: String
    Default: ""
    AllowedPattern: "(subnet-[0-9a-f]+(,subnet-[0-9a-f]+)*)?"
    Description: Private subnets for the functions, with commas between. They need a route to a NAT gateway.
  SecurityGroupIds:
    Type: String
    Default: ""
    AllowedPattern: "(sg-[0-9a-f]+(,sg-[0-9a-f]+)*)?"
    Description: The functions' security groups in those subnets, with commas between.
  Architecture:
    Type: String
    Default: x86_64
    AllowedValues: [x86_64, arm64]
  # The two add up to 6, which leaves 4 of a new account's 10 concurrent executions to ingest and the API.
  ProcessorConcurrency:
    Type: Number
    Default: 3
    AllowedValues: [3, 10, 30, 100]
    Description: The most processors at once. Each takes up to 10 messages.
  DispatcherConcurrency:
    Type: Number
    Default: 3
    AllowedValues: [3, 10, 30, 100]
    Description: The most dispatchers at once. Each has up to 10 requests open to the shop.
  WebhookRateLimit:
    Type: Number
    Default: 200
    MinValue: 1
    Description: Webhook requests a second, and in one burst, above which the gateway answers 429.
  ApiRateLimit:
    Type: Number
    Default: 50
    MinValue: 1
    Description: The same for the status API.
  ApiRateCap:
    Type: Number
    Default: 0
    MinValue: 0
    Description: Unless it is 0, this replaces ApiRateLimit, so that status calls leave some of a small account's executions to ingest.
  PayPage:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: The public pay page, for settings whose [checkout] has a name and sources.
  PayRateLimit:
    Type: Number
    Default: 50
    MinValue: 1
    Description: Requests a second to all pay pages together, and in one burst, above which the gateway answers 429.
  PayRateCap:
    Type: Number
    Default: 0
    MinValue: 0
    Description: Unless it is 0, this replaces PayRateLimit, as ApiRateCap does ApiRateLimit.
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [7, 14, 30, 60, 90, 180, 365, 400]
  Dashboard:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: A CloudWatch dashboard. It costs 3 USD a month beyond an account's first three.
  DomainName:
    Type: String
    Default: ""
    Description: An optional host name of your own, such as pay.example.com.
  CertificateArn:
    Type: String
    Default: ""
    Description: The ACM certificate for DomainName, in this region.
  ExistingTable:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Use a table that exists already, such as one that an earlier stack left, or a restored one.
  ExistingTableName:
    Type: String
    Default: ""
    AllowedPattern: "[A-Za-z0-9_.-]*"
    Description: That table's name, if it is not <stack>-payments.
  FirstDeploy:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: >-
      "true" while the stack is being created. The table then has no deletion protection, so that a failure can remove it,
      and the missing-tick alarm notifies nobody.

Rules:
  DomainNeedsCertificate:
    RuleCondition: !Not [!Equals [!Ref DomainName, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref CertificateArn, ""]]
        AssertDescription: DomainName needs CertificateArn.
  AlarmsNeedAReader:
    RuleCondition: !Equals [!Ref AlarmTopicArn, ""]
    Assertions:
      - Assert: !Not [!Equals [!Ref AlarmEmail, ""]]
        AssertDescription: Give AlarmEmail or AlarmTopicArn.
  SubnetsNeedSecurityGroups:
    RuleCondition: !Not [!Equals [!Ref SubnetIds, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref SecurityGroupIds, ""]]
        AssertDescription: SubnetIds needs SecurityGroupIds.
  SecurityGroupsNeedSubnets:
    RuleCondition: !Not [!Equals [!Ref SecurityGroupIds, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref SubnetIds, ""]]
        AssertDescription: SecurityGroupIds needs SubnetIds.
  ANamedTableMustExist:
    RuleCondition: !Not [!Equals [!Ref ExistingTableName, ""]]
    Assertions:
      - Assert: !Equals [!Ref ExistingTable, "true"]
        AssertDescription: ExistingTableName needs ExistingTable=true.

# A parameter reaches a resource as a string, which ministack cannot take for a concurrency. This gives the number.
Mappings:
  Concurrency:
    "3": { Number: 3 }
    "10": { Number: 10 }
    "30": { Number: 30 }
    "100": { Number: 100 }

Conditions:
  CreatesTable: !Equals [!Ref ExistingTable, "false"]
  CreatesTopic: !Equals [!Ref AlarmTopicArn, ""]
  CapsApi: !Not [!Equals [!Ref ApiRateCap, "0"]]
  HasPayPage: !Equals [!Ref PayPage, "true"]
  CapsPayPage: !Not [!Equals [!Ref PayRateCap, "0"]]
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundaryArn, ""]]
  HasDestination: !Not [!Equals [!Ref DestinationArn, ""]]
  InVpc: !Not [!Equals [!Ref SubnetIds, ""]]
  NamesTable: !Not [!Equals [!Ref ExistingTableName, ""]]
  IsFirstDeploy: !Equals [!Ref FirstDeploy, "true"]
  HasDashboard: !Equals [!Ref Dashboard, "true"]
  HasDomain: !Not [!Equals [!Ref DomainName, ""]]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    MemorySize: 128
    VpcConfig: !If
      - InVpc
      - { SubnetIds: !Split [",", !Ref SubnetIds], SecurityGroupIds: !Split [",", !Ref SecurityGroupIds] }
      - !Ref AWS::NoValue
    Environment:
      Variables:
        SIKA_STACK: !Ref AWS::StackName
        SIKA_TABLE: !If [NamesTable, !Ref ExistingTableName, !Sub "${AWS::StackName}-payments"]
        SIKA_INBOX: !Ref Inbox
        SIKA_OUTBOX: !Ref Outbox
        SIKA_INBOX_DEAD: !Ref InboxDead
        SIKA_URL: !If [HasDomain, !Sub "https://${DomainName}", !GetAtt Gateway.ApiEndpoint]

Resources:
  # ---- The ledger ----

  Table:
    Type: AWS::DynamoDB::Table
    Condition: CreatesTable
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Sub ${AWS::StackName}-payments
      BillingMode: PAY_PER_REQUEST
      DeletionProtectionEnabled: !If [IsFirstDeploy, false, true]
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      TimeToLiveSpecification: { AttributeName: expiresAt, Enabled: true }
      KeySchema: [{ AttributeName: transactionId, KeyType: HASH }, { AttributeName: source, KeyType: RANGE }]
      AttributeDefinitions:
        - { AttributeName: transactionId, AttributeType: S }
        - { AttributeName: source, AttributeType: S }
        - { AttributeName: listed, AttributeType: S }
        - { AttributeName: createdAt, AttributeType: N }
        - { AttributeName: reference, AttributeType: S }
        - { AttributeName: providerReference, AttributeType: S }
        - { AttributeName: payer, AttributeType: S }
        - { AttributeName: lookup, AttributeType: S }
        - { AttributeName: lookupDueAt, AttributeType: N }
        - { AttributeName: delivery, AttributeType: S }
        - { AttributeName: deliveryDueAt, AttributeType: N }
        - { AttributeName: collected, AttributeType: S }
        - { AttributeName: collectedAt, AttributeType: N }
        - { AttributeName: revised, AttributeType: S }
        - { AttributeName: revisedAt, AttributeType: N }
        - { AttributeName: attention, AttributeType: S }
        - { AttributeName: attentionAt, AttributeType: N }
      GlobalSecondaryIndexes:
        - IndexName: created
          KeySchema: [{ AttributeName: listed, KeyType: HASH }, { AttributeName: createdAt, KeyType: RANGE }]
          Projection: { ProjectionType: INCLUDE, NonKeyAttributes: [status] }
        - IndexName: reference
          KeySchema: [{ AttributeName: reference, KeyType: HASH }, { AttributeName: createdAt, KeyType: RANGE }]
          Projection: { ProjectionType: KEYS_ONLY }
        - IndexName: providerReference
          KeySchema: [{ AttributeName: providerReference, KeyType: HASH }, { AttributeName: createdAt, KeyType: RANGE }]
          Projection: { ProjectionType: KEYS_ONLY }
        - IndexName: payer
          KeySchema: [{ AttributeName: payer, KeyType: HASH }, { AttributeName: createdAt, KeyType: RANGE }]
          Projection: { ProjectionType: KEYS_ONLY }
        - IndexName: lookupDue
          KeySchema: [{ AttributeName: lookup, KeyType: HASH }, { AttributeName: lookupDueAt, KeyType: RANGE }]
          Projection: { ProjectionType: KEYS_ONLY }
        - IndexName: deliveryDue
          KeySchema: [{ AttributeName: delivery, KeyType: HASH }, { AttributeName: deliveryDueAt, KeyType: RANGE }]
          Projection: { ProjectionType: KEYS_ONLY }
        - IndexName: collected
          KeySchema: [{ AttributeName: collected, KeyType: HASH }, { AttributeName: collectedAt, KeyType: RANGE }]
          Projection: { ProjectionType: KEYS_ONLY }
        - IndexName: revised
          KeySchema: [{ AttributeName: revised, KeyType: HASH }, { AttributeName: revisedAt, KeyType: RANGE }]
          Projection: { ProjectionType: KEYS_ONLY }
        - IndexName: attention
          KeySchema: [{ AttributeName: attention, KeyType: HASH }, { AttributeName: attentionAt, KeyType: RANGE }]
          Projection: { ProjectionType: KEYS_ONLY }

  # ---- The queues ----
  # A message keeps its age when it becomes a dead letter, so those queues keep messages longer.
  # Each visibility time-out is six times its function's, as AWS advises.
  # A webhook that fails is tried every 10 minutes, so 1000 receives, the most that SQS allows, last a week.

  Inbox:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-inbox
      SqsManagedSseEnabled: true
      VisibilityTimeout: 180
      MessageRetentionPeriod: 864000
      RedrivePolicy: { deadLetterTargetArn: !GetAtt InboxDead.Arn, maxReceiveCount: 1000 }

  InboxDead:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-inbox-dead
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  Outbox:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-outbox
      SqsManagedSseEnabled: true
      VisibilityTimeout: 540
      MessageRetentionPeriod: 864000
      RedrivePolicy: { deadLetterTargetArn: !GetAtt OutboxDead.Arn, maxReceiveCount: 1000 }

  OutboxDead:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-outbox-dead
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  Tick:
    Type: AWS::Events::Rule
    Properties:
      Description: Re-queues overdue work and sweeps the providers' lists.
      ScheduleExpression: rate(1 minute)
      State: ENABLED
      Targets:
        - { Id: inbox, Arn: !GetAtt Inbox.Arn, Input: '{"format":2,"kind":"tick"}' }

  TickPermission:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Inbox]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: events.amazonaws.com }
            Action: sqs:SendMessage
            Resource: !GetAtt Inbox.Arn
            Condition: { ArnEquals: { aws:SourceArn: !GetAtt Tick.Arn } }

  # ---- The functions ----
  # Each role reads only its own function's settings and secrets.
  # On AWS, sqs:SendMessage* is the one action sqs:SendMessage. ministack has a second one for batches.

  # Lambda attaches a function to a VPC with its role, and needs these on every resource.
  VpcPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: InVpc
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - ec2:CreateNetworkInterface
              - ec2:DescribeNetworkInterfaces
              - ec2:DescribeSubnets
              - ec2:DeleteNetworkInterface
              - ec2:AssignPrivateIpAddresses
              - ec2:UnassignPrivateIpAddresses
            Resource: "*"

  IngestFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-ingest
      Description: Authenticates webhooks and queues them.
      CodeUri: ../target/lambda/sika-ingest/bootstrap.zip
      Role: !GetAtt IngestRole.Arn
      Timeout: 5
      # Memory buys CPU, and a cold start has to fit in MTN's two seconds.
      MemorySize: 256

  IngestLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-ingest
      RetentionInDays: !Ref LogRetentionDays

  IngestRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      ManagedPolicyArns: !If [InVpc, [!Ref VpcPolicy], !Ref AWS::NoValue]
      Policies:
        - PolicyName: ingest
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt IngestLogs.Arn
              - Effect: Allow
                Action: [ssm:GetParameter]
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/sika/${AWS::StackName}/v2/ingest
              - Effect: Allow
                Action: [sqs:SendMessage]
                Resource: !GetAtt Inbox.Arn

  ProcessorFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-processor
      Description: Finds out what is true of a payment and records it.
      CodeUri: ../target/lambda/sika-processor/bootstrap.zip
      Role: !GetAtt ProcessorRole.Arn
      Environment:
        Variables:
          SIKA_ALARM_TOPIC: !If [CreatesTopic, !Ref Alarms, !Ref AlarmTopicArn]
      Timeout: 30
      # It sends hints to its own queue, which loop detection would stop near the 16th. The schedule bounds them.
      RecursiveLoop: Allow
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt Inbox.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: !FindInMap [Concurrency, !Ref ProcessorConcurrency, Number] }

  ProcessorLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-processor
      RetentionInDays: !Ref LogRetentionDays

  ProcessorRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      ManagedPolicyArns: !If [InVpc, [!Ref VpcPolicy], !Ref AWS::NoValue]
      Policies:
        - PolicyName: processor
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt ProcessorLogs.Arn
              - Effect: Allow
                Action: [ssm:GetParameter]
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/sika/${AWS::StackName}/v2/processor
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:GetQueueAttributes]
                Resource: !GetAtt Inbox.Arn
              - Effect: Allow
                Action: [sqs:SendMessage*]
                Resource:
                  - !GetAtt Inbox.Arn
                  - !GetAtt Outbox.Arn
                  - !GetAtt InboxDead.Arn
              - Effect: Allow
                Action: [sqs:GetQueueAttributes]
                Resource: !GetAtt Outbox.Arn
              - Effect: Allow
                Action: [sns:Publish]
                Resource: !If [CreatesTopic, !Ref Alarms, !Ref AlarmTopicArn]
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:PutItem, dynamodb:BatchWriteItem, dynamodb:DeleteItem]
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
                  - Name: !If [NamesTable, !Ref ExistingTableName, !Sub "${AWS::StackName}-payments"]
              - Effect: Allow
                Action: [dynamodb:Query]
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/*
                  - Name: !If [NamesTable, !Ref ExistingTableName, !Sub "${AWS::StackName}-payments"]

  DispatcherFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-dispatcher
      Description: Sends events to the shop.
      CodeUri: ../target/lambda/sika-dispatcher/bootstrap.zip
      Role: !GetAtt DispatcherRole.Arn
      Timeout: 90
      # It sends hints to its own queue, which loop detection would stop near the 16th. The schedule bounds them.
      RecursiveLoop: Allow
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt Outbox.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: !FindInMap [Concurrency, !Ref DispatcherConcurrency, Number] }

  DispatcherLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-dispatcher
      RetentionInDays: !Ref LogRetentionDays

  DispatcherRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      ManagedPolicyArns: !If [InVpc, [!Ref VpcPolicy], !Ref AWS::NoValue]
      Policies:
        - PolicyName: dispatcher
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt DispatcherLogs.Arn
              - Effect: Allow
                Action: [ssm:GetParameter]
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/sika/${AWS::StackName}/v2/dispatcher
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:GetQueueAttributes, sqs:SendMessage*]
                Resource: !GetAtt Outbox.Arn
              # A new payment's first delivery is also when Sika reads whether it has an order to tell.
              - Effect: Allow
                Action: [sqs:SendMessage*]
                Resource: !GetAtt Inbox.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:PutItem]
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
                  - Name: !If [NamesTable, !Ref ExistingTableName, !Sub "${AWS::StackName}-payments"]
              - !If
                - HasDestination
                - Effect: Allow
                  Action: [sqs:SendMessage, events:PutEvents, events:DescribeEventBus]
                  Resource: !Ref DestinationArn
                - !Ref AWS::NoValue

  ApiFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-api
      Description: Registers orders and payments, and answers status calls.
      CodeUri: ../target/lambda/sika-api/bootstrap.zip
      Role: !GetAtt ApiRole.Arn
      Timeout: 20

  ApiLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-api
      RetentionInDays: !Ref LogRetentionDays

  ApiRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      ManagedPolicyArns: !If [InVpc, [!Ref VpcPolicy], !Ref AWS::NoValue]
      Policies:
        - PolicyName: api
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt ApiLogs.Arn
              - Effect: Allow
                Action: [ssm:GetParameter]
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/sika/${AWS::StackName}/v2/api
              - Effect: Allow
                Action: [sqs:SendMessage*]
                Resource:
                  - !GetAtt Inbox.Arn
                  - !GetAtt Outbox.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:PutItem, dynamodb:DeleteItem, dynamodb:Query]
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
                  - Name: !If [NamesTable, !Ref ExistingTableName, !Sub "${AWS::StackName}-payments"]
              - Effect: Allow
                Action: [dynamodb:Query]
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/*
                  - Name: !If [NamesTable, !Ref ExistingTableName, !Sub "${AWS::StackName}-payments"]

  CheckoutFunction:
    Type: AWS::Serverless::Function
    Condition: HasPayPage
    Properties:
      FunctionName: !Sub ${AWS::StackName}-checkout
      Description: Serves the public page on which an order is paid.
      CodeUri: ../target/lambda/sika-checkout/bootstrap.zip
      Role: !GetAtt CheckoutRole.Arn
      Timeout: 20

  CheckoutLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasPayPage
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-checkout
      RetentionInDays: !Ref LogRetentionDays

  # It reaches an item only by its key or its reference. It can list nothing, search for no payer, and delete nothing.
  CheckoutRole:
    Type: AWS::IAM::Role
    Condition: HasPayPage
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      ManagedPolicyArns: !If [InVpc, [!Ref VpcPolicy], !Ref AWS::NoValue]
      Policies:
        - PolicyName: checkout
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt CheckoutLogs.Arn
              - Effect: Allow
                Action: [ssm:GetParameter]
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/sika/${AWS::StackName}/v2/checkout
              - Effect: Allow
                Action: [sqs:SendMessage*]
                Resource:
                  - !GetAtt Inbox.Arn
                  - !GetAtt Outbox.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:PutItem]
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
                  - Name: !If [NamesTable, !Ref ExistingTableName, !Sub "${AWS::StackName}-payments"]
              - Effect: Allow
                Action: [dynamodb:Query]
                Resource:
                  - !Sub
                    - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/reference
                    - Name: !If [NamesTable, !Ref ExistingTableName, !Sub "${AWS::StackName}-payments"]
                  - !Sub
                    - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/providerReference
                    - Name: !If [NamesTable, !Ref ExistingTableName, !Sub "${AWS::StackName}-payments"]

  # ---- The front door ----

  Gateway:
    Type: AWS::ApiGatewayV2::Api
    Properties:
      Name: !Ref AWS::StackName
      ProtocolType: HTTP

  # It holds no path, because a path can hold a URL token.
  GatewayLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/vendedlogs/${AWS::StackName}-gateway
      RetentionInDays: !Ref LogRetentionDays

  # The gateway's own metrics cannot tell a 429 from a 404. This one costs nothing in an hour with no such answer.
  # A 429 that a function gave itself is a pay page at its limit, and no fault.
  TurnedAway:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref GatewayLogs
      FilterPattern: '{ ($.status = "429" && $.route != "$default" && $.invoked != "200") || $.status = "5*" }'
      MetricTransformations: [{ MetricNamespace: Sika, MetricName: !Sub "${AWS::StackName}-TurnedAway", MetricValue: "1" }]

  Stage:
    Type: AWS::ApiGatewayV2::Stage
    DependsOn: [WebhookRoute, ApiRoute, DefaultRoute]
    Properties:
      ApiId: !Ref Gateway
      StageName: $default
      AutoDeploy: true
      AccessLogSettings:
        DestinationArn: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${GatewayLogs}
        Format: '{"id":"$context.requestId","status":"$context.status","route":"$context.routeKey","invoked":"$context.integrationStatus"}'
      # This is the limit of "ANY /pay/{proxy+}", the only route that is not listed below. A listed limit would stay
      # on the stage when the page is taken away, and every later change to the stage would then fail.
      DefaultRouteSettings:
        ThrottlingRateLimit: !If [CapsPayPage, !Ref PayRateCap, !Ref PayRateLimit]
        ThrottlingBurstLimit: !If [CapsPayPage, !Ref PayRateCap, !Ref PayRateLimit]
      RouteSettings:
        $default: { ThrottlingRateLimit: 10, ThrottlingBurstLimit: 20 }
        "ANY /webhooks/{proxy+}": { ThrottlingRateLimit: !Ref WebhookRateLimit, ThrottlingBurstLimit: !Ref WebhookRateLimit }
        "ANY /v1/{proxy+}":
          ThrottlingRateLimit: !If [CapsApi, !Ref ApiRateCap, !Ref ApiRateLimit]
          ThrottlingBurstLimit: !If [CapsApi, !Ref ApiRateCap, !Ref ApiRateLimit]

  IngestIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt IngestFunction.Arn
      PayloadFormatVersion: "2.0"

  IngestPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref IngestFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*

  ApiIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt ApiFunction.Arn
      PayloadFormatVersion: "2.0"

  ApiPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref ApiFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*

  CheckoutIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: HasPayPage
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt CheckoutFunction.Arn
      PayloadFormatVersion: "2.0"

  CheckoutPermission:
    Type: AWS::Lambda::Permission
    Condition: HasPayPage
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref CheckoutFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*

  WebhookRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Gateway
      RouteKey: "ANY /webhooks/{proxy+}"
      Target: !Sub integrations/${IngestIntegration}

  ApiRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Gateway
      RouteKey: "ANY /v1/{proxy+}"
      Target: !Sub integrations/${ApiIntegration}

  PayRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasPayPage
    Properties:
      ApiId: !Ref Gateway
      RouteKey: "ANY /pay/{proxy+}"
      Target: !Sub integrations/${CheckoutIntegration}

  # /health, and Sika's own 404.
  DefaultRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Gateway
      RouteKey: $default
      Target: !Sub integrations/${IngestIntegration}

  Domain:
    Type: AWS::ApiGatewayV2::DomainName
    Condition: HasDomain
    # The linter tries the empty default, which the rule above excludes whenever this resource exists.
    Metadata: { cfn-lint: { config: { ignore_checks: [W1030] } } }
    Properties:
      DomainName: !Ref DomainName
      DomainNameConfigurations: [{ CertificateArn: !Ref CertificateArn, EndpointType: REGIONAL, SecurityPolicy: TLS_1_2 }]

  DomainMapping:
    Type: AWS::ApiGatewayV2::ApiMapping
    Condition: HasDomain
    Properties: { ApiId: !Ref Gateway, DomainName: !Ref Domain, Stage: !Ref Stage }

  # How `sika ... --stack` finds the rest.
  Directory:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /sika/${AWS::StackName}/resources
      Type: String
      Value: !Sub
        - >-
          {"stack":"${AWS::StackName}","table":"${Name}","inbox":"${Inbox}","outbox":"${Outbox}",
          "inbox_dead":"${InboxDead}","outbox_dead":"${OutboxDead}","url":"${Url}","architecture":"${Architecture}"}
        - Url: !If [HasDomain, !Sub "https://${DomainName}", !GetAtt Gateway.ApiEndpoint]
          Name: !If [NamesTable, !Ref ExistingTableName, !Sub "${AWS::StackName}-payments"]

  # ---- Policies for people. The stack attaches them to nobody. ----

  SupportPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Finds payments, orders and webhooks. Changes nothing, and reads no secret.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [ssm:GetParameter]
            Resource:
              - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/sika/${AWS::StackName}/resources
              - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/sika/${AWS::StackName}/v2/support
          # There is no Scan, which a condition on keys cannot hold back.
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query]
            Resource: !Sub
              - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
              - Name: !If [NamesTable, !Ref ExistingTableName, !Sub "${AWS::StackName}-payments"]
          - Effect: Allow
            Action: [dynamodb:Query]
            Resource: !Sub
              - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/*
              - Name: !If [NamesTable, !Ref ExistingTableName, !Sub "${AWS::StackName}-payments"]
          - Effect: Deny
            Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query]
            Resource: !Sub
              - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
              - Name: !If [NamesTable, !Ref ExistingTableName, !Sub "${AWS::StackName}-payments"]
            Condition: { ForAnyValue:StringLike: { dynamodb:LeadingKeys: ["#token/*"] } }
          - Effect: Allow
            Action: [sqs:GetQueueAttributes]
            Resource: [!GetAtt Inbox.Arn, !GetAtt InboxDead.Arn, !GetAtt Outbox.Arn, !GetAtt OutboxDead.Arn]

  OperatorPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Runs every command but deploy. Reads every secret of the stack.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [ssm:GetParameter]
            Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/sika/${AWS::StackName}/*
          - Effect: Allow
            Action:
              - dynamodb:GetItem
              - dynamodb:BatchGetItem
              - dynamodb:Query
              - dynamodb:Scan
              - dynamodb:PutItem
              - dynamodb:BatchWriteItem
              - dynamodb:DeleteItem
              - dynamodb:DescribeTable
              - dynamodb:DescribeTimeToLive
              - dynamodb:DescribeContinuousBackups
            Resource: !Sub
              - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
              - Name: !If [NamesTable, !Ref ExistingTableName, !Sub "${AWS::StackName}-payments"]
          - Effect: Allow
            Action: [dynamodb:Query]
            Resource: !Sub
              - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/*
              - Name: !If [NamesTable, !Ref ExistingTableName, !Sub "${AWS::StackName}-payments"]
          - Effect: Allow
            Action: [sqs:SendMessage*, sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:GetQueueAttributes]
            Resource: [!GetAtt Inbox.Arn, !GetAtt InboxDead.Arn, !GetAtt Outbox.Arn, !GetAtt OutboxDead.Arn]
          # The rest is for `sika doctor`.
          - Effect: Allow
            Action: [lambda:InvokeFunction]
            Resource:
              - !GetAtt IngestFunction.Arn
              - !GetAtt ProcessorFunction.Arn
              - !GetAtt DispatcherFunction.Arn
              - !GetAtt ApiFunction.Arn
              - !If [HasPayPage, !GetAtt CheckoutFunction.Arn, !Ref AWS::NoValue]
          - Effect: Allow
            Action: [lambda:GetAccountSettings, lambda:ListEventSourceMappings, cloudwatch:DescribeAlarms]
            Resource: "*"
          - Effect: Allow
            Action: [sns:ListSubscriptionsByTopic]
            Resource: !If [CreatesTopic, !Ref Alarms, !Ref AlarmTopicArn]
          - Effect: Allow
            Action: [cloudformation:DescribeStacks]
            Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/${AWS::StackName}/*

  # ---- The alarms. docs/runbook.md has an entry for each. ----

  Alarms:
    Type: AWS::SNS::Topic
    Condition: CreatesTopic
    Properties:
      Subscription: [{ Protocol: email, Endpoint: !Ref AlarmEmail }]

  InboxDeadAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-inbox-dead-letters
      AlarmDescription: A webhook could not be recorded. Run `sika redrive --dry-run` within 14 days.
      AlarmActions: [!If [CreatesTopic, !Ref Alarms, !Ref AlarmTopicArn]]
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt InboxDead.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: ignore

  # SQS's own age of a queue leaves out a message that keeps failing. If no processor runs at all, the tick is missed.
  BacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-old-backlog
      AlarmDescription: A webhook has waited 15 minutes to be recorded. Sika keeps trying for a week. Read the processor's log.
      AlarmActions: [!If [CreatesTopic, !Ref Alarms, !Ref AlarmTopicArn]]
      Namespace: Sika
      MetricName: WebhooksFailing
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 20
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching

  # This also covers a dispatcher that fails: the tick counts each event that is overdue.
  DeliveriesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-deliveries-failing
      AlarmDescription: The shop has not accepted an event for 15 minutes. Run `sika doctor`.
      AlarmActions: [!If [CreatesTopic, !Ref Alarms, !Ref AlarmTopicArn]]
      Namespace: Sika
      MetricName: DeliveriesFailing
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 20
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching

  ProviderAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-provider-trouble
      AlarmDescription: A provider refuses Sika's key, has not answered for 15 minutes, or contradicts the ledger. Run `sika doctor`.
      AlarmActions: [!If [CreatesTopic, !Ref Alarms, !Ref AlarmTopicArn]]
      Namespace: Sika
      MetricName: ProviderTrouble
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 60
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching

  # CloudWatch looks back a few periods more than it is told to, so short periods keep this near 10 minutes.
  TickAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-missing-tick
      AlarmDescription: No tick has finished for about 10 minutes, so the processor may be down. Run `sika doctor`.
      AlarmActions: [!If [CreatesTopic, !Ref Alarms, !Ref AlarmTopicArn]]
      ActionsEnabled: !If [IsFirstDeploy, false, true]
      Namespace: Sika
      MetricName: Ticks
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 8
      DatapointsToAlarm: 8
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching

  # A small shop's webhooks come one at a time, so one is enough. Six quiet hours end the alarm.
  RefusedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-refused-signatures
      AlarmDescription: A webhook was refused, so a secret or a URL may be wrong. Run `sika doctor`.
      AlarmActions: [!If [CreatesTopic, !Ref Alarms, !Ref AlarmTopicArn]]
      Namespace: Sika
      MetricName: Refused
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 24
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching

  GatewayAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-server-errors
      AlarmDescription: Webhooks, status calls or pay pages are getting 5xx or 429 answers. Run `sika doctor`.
      AlarmActions: [!If [CreatesTopic, !Ref Alarms, !Ref AlarmTopicArn]]
      Namespace: Sika
      MetricName: !Sub ${AWS::StackName}-TurnedAway
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 1
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      TreatMissingData: notBreaching

  # An alarm notifies only when its state changes. So each is set to OK once a day, and goes off again if its cause remains.

  ReminderRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: scheduler.amazonaws.com }
            Action: sts:AssumeRole
            Condition: { StringEquals: { aws:SourceAccount: !Ref AWS::AccountId } }
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      Policies:
        - PolicyName: reminder
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [cloudwatch:SetAlarmState]
                Resource:
                  - !GetAtt InboxDeadAlarm.Arn
                  - !GetAtt BacklogAlarm.Arn
                  - !GetAtt DeliveriesAlarm.Arn
                  - !GetAtt ProviderAlarm.Arn
                  - !GetAtt TickAlarm.Arn
                  - !GetAtt RefusedAlarm.Arn
                  - !GetAtt GatewayAlarm.Arn

  InboxDeadReminder:
    Type: AWS::Scheduler::Schedule
    Properties:
      ScheduleExpression: cron(0 7 * * ? *)
      FlexibleTimeWindow: { Mode: "OFF" }
      Target:
        Arn: !Sub arn:${AWS::Partition}:scheduler:::aws-sdk:cloudwatch:setAlarmState
        RoleArn: !GetAtt ReminderRole.Arn
        Input: !Sub '{"AlarmName":"${InboxDeadAlarm}","StateValue":"OK","StateReason":"Daily reset"}'

  BacklogReminder:
    Type: AWS::Scheduler::Schedule
    Properties:
      ScheduleExpression: cron(0 7 * * ? *)
      FlexibleTimeWindow: { Mode: "OFF" }
      Target:
        Arn: !Sub arn:${AWS::Partition}:scheduler:::aws-sdk:cloudwatch:setAlarmState
        RoleArn: !GetAtt ReminderRole.Arn
        Input: !Sub '{"AlarmName":"${BacklogAlarm}","StateValue":"OK","StateReason":"Daily reset"}'

  DeliveriesReminder:
    Type: AWS::Scheduler::Schedule
    Properties:
      ScheduleExpression: cron(0 7 * * ? *)
      FlexibleTimeWindow: { Mode: "OFF" }
      Target:
        Arn: !Sub arn:${AWS::Partition}:scheduler:::aws-sdk:cloudwatch:setAlarmState
        RoleArn: !GetAtt ReminderRole.Arn
        Input: !Sub '{"AlarmName":"${DeliveriesAlarm}","StateValue":"OK","StateReason":"Daily reset"}'

  ProviderReminder:
    Type: AWS::Scheduler::Schedule
    Properties:
      ScheduleExpression: cron(0 7 * * ? *)
      FlexibleTimeWindow: { Mode: "OFF" }
      Target:
        Arn: !Sub arn:${AWS::Partition}:scheduler:::aws-sdk:cloudwatch:setAlarmState
        RoleArn: !GetAtt ReminderRole.Arn
        Input: !Sub '{"AlarmName":"${ProviderAlarm}","StateValue":"OK","StateReason":"Daily reset"}'

  TickReminder:
    Type: AWS::Scheduler::Schedule
    Properties:
      ScheduleExpression: cron(0 7 * * ? *)
      FlexibleTimeWindow: { Mode: "OFF" }
      Target:
        Arn: !Sub arn:${AWS::Partition}:scheduler:::aws-sdk:cloudwatch:setAlarmState
        RoleArn: !GetAtt ReminderRole.Arn
        Input: !Sub '{"AlarmName":"${TickAlarm}","StateValue":"OK","StateReason":"Daily reset"}'

  RefusedReminder:
    Type: AWS::Scheduler::Schedule
    Properties:
      ScheduleExpression: cron(0 7 * * ? *)
      FlexibleTimeWindow: { Mode: "OFF" }
      Target:
        Arn: !Sub arn:${AWS::Partition}:scheduler:::aws-sdk:cloudwatch:setAlarmState
        RoleArn: !GetAtt ReminderRole.Arn
        Input: !Sub '{"AlarmName":"${RefusedAlarm}","StateValue":"OK","StateReason":"Daily reset"}'

  GatewayReminder:
    Type: AWS::Scheduler::Schedule
    Properties:
      ScheduleExpression: cron(0 7 * * ? *)
      FlexibleTimeWindow: { Mode: "OFF" }
      Target:
        Arn: !Sub arn:${AWS::Partition}:scheduler:::aws-sdk:cloudwatch:setAlarmState
        RoleArn: !GetAtt ReminderRole.Arn
        Input: !Sub '{"AlarmName":"${GatewayAlarm}","StateValue":"OK","StateReason":"Daily reset"}'

  Overview:
    Type: AWS::CloudWatch::Dashboard
    Condition: HasDashboard
    Properties:
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub |
        {
          "widgets": [
            {"type": "alarm", "width": 24, "height": 3, "properties": {"title": "Alarms", "alarms": [
              "${InboxDeadAlarm.Arn}", "${BacklogAlarm.Arn}", "${DeliveriesAlarm.Arn}",
              "${ProviderAlarm.Arn}", "${TickAlarm.Arn}", "${RefusedAlarm.Arn}", "${GatewayAlarm.Arn}"]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Requests", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
              ["AWS/ApiGateway", "Count", "ApiId", "${Gateway}"],
              ["AWS/ApiGateway", "4xx", "ApiId", "${Gateway}"],
              ["AWS/ApiGateway", "5xx", "ApiId", "${Gateway}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Time to answer, p99 (ms)", "region": "${AWS::Region}", "stat": "p99", "period": 300, "metrics": [
              ["AWS/ApiGateway", "Latency", "ApiId", "${Gateway}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Messages waiting", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${Inbox.QueueName}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${Outbox.QueueName}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${InboxDead.QueueName}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${OutboxDead.QueueName}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Sika's counters", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
              ["Sika", "Ticks", "Stack", "${AWS::StackName}"],
              ["Sika", "Refused", "Stack", "${AWS::StackName}"],
              ["Sika", "Ignored", "Stack", "${AWS::StackName}"],
              ["Sika", "Dropped", "Stack", "${AWS::StackName}"],
              ["Sika", "Flagged", "Stack", "${AWS::StackName}"],
              ["Sika", "WebhooksFailing", "Stack", "${AWS::StackName}"],
              ["Sika", "DeliveriesFailing", "Stack", "${AWS::StackName}"],
              ["Sika", "ProviderTrouble", "Stack", "${AWS::StackName}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Function errors", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
              ["AWS/Lambda", "Errors", "FunctionName", "${IngestFunction}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${ProcessorFunction}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${DispatcherFunction}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${ApiFunction}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${AWS::StackName}-checkout"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Function throttles", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
              ["AWS/Lambda", "Throttles", "FunctionName", "${IngestFunction}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${ProcessorFunction}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${DispatcherFunction}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${ApiFunction}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${AWS::StackName}-checkout"]]}}
          ]
        }

Outputs:
  Url:
    Description: Webhooks go to /webhooks/{source} here, and status calls to /v1/transactions.
    Value: !If [HasDomain, !Sub "https://${DomainName}", !GetAtt Gateway.ApiEndpoint]
  DomainTarget:
    Condition: HasDomain
    Description: Point a CNAME for DomainName at this.
    Value: !GetAtt Domain.RegionalDomainName
  TableName:
    Description: The table of payments and orders.
    Value: !If [NamesTable, !Ref ExistingTableName, !Sub "${AWS::StackName}-payments"]
  AlarmTopicArn:
    Description: Where the alarms go.
    Value: !If [CreatesTopic, !Ref Alarms, !Ref AlarmTopicArn]
  SupportPolicyArn:
    Description: For people who look payments up.
    Value: !Ref SupportPolicy
  OperatorPolicyArn:
    Description: For people who run every command but deploy.
    Value: !Ref OperatorPolicy
  DispatcherRoleArn:
    Description: The role that sends events, for the policy of a queue, bus or key.
    Value: !GetAtt DispatcherRole.Arn
  Version:
    Description: The version of Sika that this template belongs to.
    Value: "0.3.0-dev"
