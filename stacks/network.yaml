AWSTemplateFormatVersion: "2010-09-09"
Description: A VPC whose functions reach the internet from one fixed address.

Parameters:
  Cidr: {Type: String}

Resources:
  Vpc:
    Type: AWS::EC2::VPC
    Properties: {CidrBlock: !Ref Cidr, EnableDnsSupport: true, EnableDnsHostnames: true}

  InternetGateway:
    Type: AWS::EC2::InternetGateway

  InternetAttachment:
    Type: AWS::EC2::VPCGatewayAttachment
    Properties: {VpcId: !Ref Vpc, InternetGatewayId: !Ref InternetGateway}

  PublicSubnet:
    Type: AWS::EC2::Subnet
    Properties: {VpcId: !Ref Vpc, CidrBlock: !Select [0, !Cidr [!Ref Cidr, 3, 8]], AvailabilityZone: !Select [0, !GetAZs ""]}

  PublicRoutes:
    Type: AWS::EC2::RouteTable
    Properties: {VpcId: !Ref Vpc}

  PublicSubnetRoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties: {SubnetId: !Ref PublicSubnet, RouteTableId: !Ref PublicRoutes}

  RouteToInternet:
    Type: AWS::EC2::Route
    DependsOn: InternetAttachment
    Properties: {RouteTableId: !Ref PublicRoutes, DestinationCidrBlock: 0.0.0.0/0, GatewayId: !Ref InternetGateway}

  EgressAddress:
    Type: AWS::EC2::EIP
    DependsOn: InternetAttachment
    Properties: {Domain: vpc}

  # One gateway, so that there is one address to allow.
  NatGateway:
    Type: AWS::EC2::NatGateway
    Properties: {SubnetId: !Ref PublicSubnet, AllocationId: !GetAtt EgressAddress.AllocationId}

  FirstSubnet:
    Type: AWS::EC2::Subnet
    Properties: {VpcId: !Ref Vpc, CidrBlock: !Select [1, !Cidr [!Ref Cidr, 3, 8]], AvailabilityZone: !Select [0, !GetAZs ""]}

  SecondSubnet:
    Type: AWS::EC2::Subnet
    Properties: {VpcId: !Ref Vpc, CidrBlock: !Select [2, !Cidr [!Ref Cidr, 3, 8]], AvailabilityZone: !Select [1, !GetAZs ""]}

  PrivateRoutes:
    Type: AWS::EC2::RouteTable
    Properties: {VpcId: !Ref Vpc}

  FirstSubnetRoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties: {SubnetId: !Ref FirstSubnet, RouteTableId: !Ref PrivateRoutes}

  SecondSubnetRoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties: {SubnetId: !Ref SecondSubnet, RouteTableId: !Ref PrivateRoutes}

  RouteToNat:
    Type: AWS::EC2::Route
    Properties: {RouteTableId: !Ref PrivateRoutes, DestinationCidrBlock: 0.0.0.0/0, NatGatewayId: !Ref NatGateway}

  # Gateway endpoints cost nothing, and keep table and bucket traffic off the metered NAT gateway.
  DynamoDbEndpoint:
    Type: AWS::EC2::VPCEndpoint
    Properties: {VpcId: !Ref Vpc, ServiceName: !Sub "com.amazonaws.${AWS::Region}.dynamodb", RouteTableIds: [!Ref PrivateRoutes]}

  S3Endpoint:
    Type: AWS::EC2::VPCEndpoint
    Properties: {VpcId: !Ref Vpc, ServiceName: !Sub "com.amazonaws.${AWS::Region}.s3", RouteTableIds: [!Ref PrivateRoutes]}

  SecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Properties: {VpcId: !Ref Vpc, GroupDescription: Proofscan functions. Nothing comes in.}

Outputs:
  SubnetIds: {Value: !Sub "${FirstSubnet},${SecondSubnet}"}
  SecurityGroupId: {Value: !GetAtt SecurityGroup.GroupId}
  EgressAddress: {Value: !Ref EgressAddress}
