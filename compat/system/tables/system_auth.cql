CREATE TABLE system_auth.cidr_groups (
    cidr_group text PRIMARY KEY, cidrs frozen<set<frozen<tuple<inet, smallint>>>>
) WITH comment = 'named groups of networks';

CREATE TABLE system_auth.cidr_permissions (
    role text PRIMARY KEY, cidr_groups frozen<set<text>>
) WITH comment = 'the networks from which each role may connect';

CREATE TABLE system_auth.identity_to_role (
    identity text PRIMARY KEY, role text
) WITH comment = 'mtls authorized identities lookup table';

CREATE TABLE system_auth.network_permissions (
    role text PRIMARY KEY, dcs frozen<set<text>>
) WITH comment = 'user network permissions';

CREATE TABLE system_auth.resource_role_permissons_index (
    resource text, role text,
    PRIMARY KEY (resource, role)
) WITH comment = 'index of db roles with permissions granted on a resource';

CREATE TABLE system_auth.role_members (
    role text, member text,
    PRIMARY KEY (role, member)
) WITH comment = 'role memberships lookup table';

CREATE TABLE system_auth.role_permissions (
    role text, resource text, permissions set<text>,
    PRIMARY KEY (role, resource)
) WITH comment = 'permissions granted to db roles';

CREATE TABLE system_auth.roles (
    role text PRIMARY KEY, can_login boolean, is_superuser boolean, salted_hash text, member_of set<text>
) WITH comment = 'role definitions';
