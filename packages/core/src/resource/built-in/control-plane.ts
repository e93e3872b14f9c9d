import type * as models from '@kubernetes/client-node';
import type { BuiltIn } from '../wire.js';
import { builtIn } from './describe.js';

/** An object of the kind MutatingWebhookConfiguration. */
export type MutatingWebhookConfiguration = BuiltIn<
  'admissionregistration.k8s.io/v1',
  'MutatingWebhookConfiguration',
  models.V1MutatingWebhookConfiguration
>;
/** The kind MutatingWebhookConfiguration of `admissionregistration.k8s.io/v1`. */
export const MutatingWebhookConfiguration = builtIn<MutatingWebhookConfiguration>(
  'admissionregistration.k8s.io/v1',
  'MutatingWebhookConfiguration',
  { scope: 'Cluster' },
);

/** An object of the kind ValidatingAdmissionPolicy. */
export type ValidatingAdmissionPolicy = BuiltIn<
  'admissionregistration.k8s.io/v1',
  'ValidatingAdmissionPolicy',
  models.V1ValidatingAdmissionPolicy
>;
/** The kind ValidatingAdmissionPolicy of `admissionregistration.k8s.io/v1`. */
export const ValidatingAdmissionPolicy = builtIn<ValidatingAdmissionPolicy>(
  'admissionregistration.k8s.io/v1',
  'ValidatingAdmissionPolicy',
  { scope: 'Cluster', hasStatus: true },
);

/** An object of the kind ValidatingAdmissionPolicyBinding. */
export type ValidatingAdmissionPolicyBinding = BuiltIn<
  'admissionregistration.k8s.io/v1',
  'ValidatingAdmissionPolicyBinding',
  models.V1ValidatingAdmissionPolicyBinding
>;
/** The kind ValidatingAdmissionPolicyBinding of `admissionregistration.k8s.io/v1`. */
export const ValidatingAdmissionPolicyBinding = builtIn<ValidatingAdmissionPolicyBinding>(
  'admissionregistration.k8s.io/v1',
  'ValidatingAdmissionPolicyBinding',
  { scope: 'Cluster' },
);

/** An object of the kind ValidatingWebhookConfiguration. */
export type ValidatingWebhookConfiguration = BuiltIn<
  'admissionregistration.k8s.io/v1',
  'ValidatingWebhookConfiguration',
  models.V1ValidatingWebhookConfiguration
>;
/** The kind ValidatingWebhookConfiguration of `admissionregistration.k8s.io/v1`. */
export const ValidatingWebhookConfiguration = builtIn<ValidatingWebhookConfiguration>(
  'admissionregistration.k8s.io/v1',
  'ValidatingWebhookConfiguration',
  { scope: 'Cluster' },
);

/** An object of the kind CustomResourceDefinition. */
export type CustomResourceDefinition = BuiltIn<
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition',
  models.V1CustomResourceDefinition
>;
/** The kind CustomResourceDefinition of `apiextensions.k8s.io/v1`. */
export const CustomResourceDefinition = builtIn<CustomResourceDefinition>(
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition',
  { scope: 'Cluster', hasStatus: true },
);

/** An object of the kind APIService. */
export type APIService = BuiltIn<'apiregistration.k8s.io/v1', 'APIService', models.V1APIService>;
/** The kind APIService of `apiregistration.k8s.io/v1`. */
export const APIService = builtIn<APIService>('apiregistration.k8s.io/v1', 'APIService', {
  scope: 'Cluster',
  hasStatus: true,
});

/** An object of the kind CertificateSigningRequest. */
export type CertificateSigningRequest = BuiltIn<
  'certificates.k8s.io/v1',
  'CertificateSigningRequest',
  models.V1CertificateSigningRequest
>;
/** The kind CertificateSigningRequest of `certificates.k8s.io/v1`. */
export const CertificateSigningRequest = builtIn<CertificateSigningRequest>(
  'certificates.k8s.io/v1',
  'CertificateSigningRequest',
  { scope: 'Cluster', hasStatus: true },
);

/** An object of the kind Lease. */
export type Lease = BuiltIn<'coordination.k8s.io/v1', 'Lease', models.V1Lease>;
/** The kind Lease of `coordination.k8s.io/v1`. */
export const Lease = builtIn<Lease>('coordination.k8s.io/v1', 'Lease');

/** An object of the kind FlowSchema. */
export type FlowSchema = BuiltIn<'flowcontrol.apiserver.k8s.io/v1', 'FlowSchema', models.V1FlowSchema>;
/** The kind FlowSchema of `flowcontrol.apiserver.k8s.io/v1`. */
export const FlowSchema = builtIn<FlowSchema>('flowcontrol.apiserver.k8s.io/v1', 'FlowSchema', {
  scope: 'Cluster',
  hasStatus: true,
});

/** An object of the kind PriorityLevelConfiguration. */
export type PriorityLevelConfiguration = BuiltIn<
  'flowcontrol.apiserver.k8s.io/v1',
  'PriorityLevelConfiguration',
  models.V1PriorityLevelConfiguration
>;
/** The kind PriorityLevelConfiguration of `flowcontrol.apiserver.k8s.io/v1`. */
export const PriorityLevelConfiguration = builtIn<PriorityLevelConfiguration>(
  'flowcontrol.apiserver.k8s.io/v1',
  'PriorityLevelConfiguration',
  { scope: 'Cluster', hasStatus: true },
);

/** An object of the kind ClusterRole. */
export type ClusterRole = BuiltIn<'rbac.authorization.k8s.io/v1', 'ClusterRole', models.V1ClusterRole>;
/** The kind ClusterRole of `rbac.authorization.k8s.io/v1`. */
export const ClusterRole = builtIn<ClusterRole>('rbac.authorization.k8s.io/v1', 'ClusterRole', { scope: 'Cluster' });

/** An object of the kind ClusterRoleBinding. */
export type ClusterRoleBinding = BuiltIn<
  'rbac.authorization.k8s.io/v1',
  'ClusterRoleBinding',
  models.V1ClusterRoleBinding
>;
/** The kind ClusterRoleBinding of `rbac.authorization.k8s.io/v1`. */
export const ClusterRoleBinding = builtIn<ClusterRoleBinding>('rbac.authorization.k8s.io/v1', 'ClusterRoleBinding', {
  scope: 'Cluster',
});

/** An object of the kind Role. */
export type Role = BuiltIn<'rbac.authorization.k8s.io/v1', 'Role', models.V1Role>;
/** The kind Role of `rbac.authorization.k8s.io/v1`. */
export const Role = builtIn<Role>('rbac.authorization.k8s.io/v1', 'Role');

/** An object of the kind RoleBinding. */
export type RoleBinding = BuiltIn<'rbac.authorization.k8s.io/v1', 'RoleBinding', models.V1RoleBinding>;
/** The kind RoleBinding of `rbac.authorization.k8s.io/v1`. */
export const RoleBinding = builtIn<RoleBinding>('rbac.authorization.k8s.io/v1', 'RoleBinding');
