AWSTemplateFormatVersion: "2010-09-09"
Description: >-
  Serves the API at the root of a host. API Gateway's own address starts with the stage,
  under which the refresh cookie's path, the API documentation and the console would break.

Parameters:
  Service: {Type: String}
  ApiId: {Type: String}
  Stage: {Type: String}
  OriginSecretArn: {Type: String}
  DomainName: {Type: String}
  CertificateArn: {Type: String}
  HostedZoneId: {Type: String}

Conditions:
  HasDomain: !Not [!Equals [!Ref DomainName, ""]]
  ManagesRecords: !And [!Condition HasDomain, !Not [!Equals [!Ref HostedZoneId, ""]]]

Resources:
  Distribution:
    Type: AWS::CloudFront::Distribution
    Properties:
      DistributionConfig:
        Enabled: true
        Comment: !Ref Service
        HttpVersion: http2
        IPV6Enabled: true
        Aliases: !If [HasDomain, [!Ref DomainName], !Ref AWS::NoValue]
        ViewerCertificate: !If
          - HasDomain
          - {AcmCertificateArn: !Ref CertificateArn, SslSupportMethod: sni-only, MinimumProtocolVersion: TLSv1.2_2021}
          - {CloudFrontDefaultCertificate: true}
        Origins:
          - Id: api
            DomainName: !Sub ${ApiId}.execute-api.${AWS::Region}.${AWS::URLSuffix}
            OriginPath: !Sub /${Stage}
            # The API believes CloudFront-Viewer-Address only beside this header.
            OriginCustomHeaders:
              - {HeaderName: X-Proofscan-Origin, HeaderValue: !Sub "{{resolve:secretsmanager:${OriginSecretArn}}}"}
            CustomOriginConfig:
              OriginProtocolPolicy: https-only
              OriginSSLProtocols: [TLSv1.2]
              # Also the longest silence in a stream; heartbeats come every 10 seconds.
              OriginReadTimeout: 60
        DefaultCacheBehavior:
          TargetOriginId: api
          ViewerProtocolPolicy: redirect-to-https
          AllowedMethods: [GET, HEAD, OPTIONS, PUT, PATCH, POST, DELETE]
          Compress: false
          # AWS's CachingDisabled.
          CachePolicyId: 4135ea2d-6df8-44a3-9df3-4b5a84be39ad
          # AWS's AllViewerExceptHostHeader, which also adds the viewer's address.
          OriginRequestPolicyId: b689b0a8-53d0-40ab-baf2-68738e2966ac
        # One caller's error must never be served to another.
        CustomErrorResponses:
          - {ErrorCode: 404, ErrorCachingMinTTL: 0}
          - {ErrorCode: 414, ErrorCachingMinTTL: 0}
          - {ErrorCode: 500, ErrorCachingMinTTL: 0}
          - {ErrorCode: 501, ErrorCachingMinTTL: 0}
          - {ErrorCode: 502, ErrorCachingMinTTL: 0}
          - {ErrorCode: 503, ErrorCachingMinTTL: 0}
          - {ErrorCode: 504, ErrorCachingMinTTL: 0}

  Ipv4Record:
    Type: AWS::Route53::RecordSet
    Condition: ManagesRecords
    Properties:
      HostedZoneId: !Ref HostedZoneId
      Name: !Ref DomainName
      Type: A
      # The zone id is the same for every CloudFront distribution.
      AliasTarget: {HostedZoneId: Z2FDTNDATAQYW2, DNSName: !GetAtt Distribution.DomainName}

  Ipv6Record:
    Type: AWS::Route53::RecordSet
    Condition: ManagesRecords
    Properties:
      HostedZoneId: !Ref HostedZoneId
      Name: !Ref DomainName
      Type: AAAA
      AliasTarget: {HostedZoneId: Z2FDTNDATAQYW2, DNSName: !GetAtt Distribution.DomainName}

  PublicUrl:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /${Service}/public-url
      Type: String
      Value: !If [HasDomain, !Sub "https://${DomainName}", !Sub "https://${Distribution.DomainName}"]

Outputs:
  Url: {Value: !GetAtt PublicUrl.Value}
  DistributionDomain: {Value: !GetAtt Distribution.DomainName}
