from django.urls import path

from dashboard.access import account, sign_in

app_name = "access"
urlpatterns = [
    path("sign-in", sign_in.PasswordSignIn.as_view(), name="sign-in"),
    path("sign-in/link/<str:secret>", sign_in.follow_link, name="link"),
    path("sign-in/oidc", sign_in.single_sign_on, name="oidc"),
    path("sign-in/oidc/callback", sign_in.single_sign_on, {"callback": True}, name="oidc-callback"),
    path("sign-out", account.sign_out, name="sign-out"),
    path("password", account.ChangePassword.as_view(), name="password"),
]
