"""The simple auth manager, with the per-Dag rights that it lacks."""

from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
from airflow.api_fastapi.auth.managers.simple.simple_auth_manager import SimpleAuthManager


class PerDagAuthManager(SimpleAuthManager):
    """The viewer can see the Dag ``payroll``, but not its XComs."""

    def is_authorized_dag(self, *, method, user, access_entity=None, details=None):
        if (user.get_name(), access_entity, details and details.id) == ("viewer", DagAccessEntity.XCOM, "payroll"):
            return False
        return super().is_authorized_dag(method=method, user=user, access_entity=access_entity, details=details)
